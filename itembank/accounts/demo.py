"""One demo account for each role, all with the generated password."""

from itembank.accounts.models import User
from itembank.accounts.roles import Role
from itembank.accounts.services import generated_password

PREFIX = "demo-"


def demo_user(role: Role) -> User:
    username = PREFIX + role.replace("_", "-")
    found = User.objects.filter(username=username).first()
    return found or User.objects.create_user(username, password=generated_password(), roles=[role])


def demo_usernames() -> list[str]:
    return sorted(User.objects.filter(username__startswith=PREFIX).values_list("username", flat=True))
