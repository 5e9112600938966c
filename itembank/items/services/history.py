from collections.abc import Iterable

from itembank.accounts.models import User
from itembank.db.instances import save_all
from itembank.items.models import Action, Event, Item

_ABOUT_USE = (Action.PRETEST, Action.OPERATIONAL, Action.RETIRED, Action.RESTORED)


def record(items: Iterable[Item], action: Action, user: User | None, text: str = "") -> None:
    """Log one action on each item, in the transaction that does it."""
    versions = (item.version if action in _ABOUT_USE else item.newest_version for item in items)
    save_all([Event(item=one.item, version_number=one.number, action=action, user=user, text=text) for one in versions])
