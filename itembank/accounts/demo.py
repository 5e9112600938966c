"""One demo account for each role, all with the generated password."""

from itembank.accounts.models import User
from itembank.accounts.roles import Role
from itembank.accounts.services import generated_password

PREFIX = "demo-"
USERNAMES: dict[Role, str] = {role: PREFIX + role.replace("_", "-") for role in Role if role != Role.ADMINISTRATOR}


def demo_user(role: Role) -> User:
    username = USERNAMES[role]
    found = User.objects.filter(username=username).first()
    return found or User.objects.create_user(username, password=generated_password(), roles=[role])


def demo_usernames() -> list[str]:
    return sorted(User.objects.filter(username__startswith=PREFIX).values_list("username", flat=True))


def is_demo() -> bool:
    """It takes all of them, since a real bank may have an account with such a name."""
    return set(USERNAMES.values()) <= set(demo_usernames())
