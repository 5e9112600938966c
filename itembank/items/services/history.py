from collections.abc import Iterable

from itembank.accounts.models import User
from itembank.db.instances import save_all
from itembank.items.models import Action, Event, Item


def record(items: Iterable[Item], action: Action, user: User | None, text: str = "") -> None:
    """Log one action on each item, in the transaction that does it."""
    save_all(
        [Event(item=item, version_number=item.version.number, action=action, user=user, text=text) for item in items]
    )
