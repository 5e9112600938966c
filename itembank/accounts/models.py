from typing import Any, ClassVar

from django.contrib.auth import models as auth
from django.contrib.postgres.fields import ArrayField
from django.db import models

from itembank.accounts.roles import Role
from itembank.accounts.scopes import Scope

ADMIN_SITE_ROLES = {Role.SCORING_LEAD, Role.PSYCHOMETRICIAN, Role.ADMINISTRATOR}


class UserManager(auth.UserManager["User"]):
    def create_superuser(
        self, username: str, email: str | None = None, password: str | None = None, **extra_fields: Any
    ) -> "User":
        return self.create_user(username, email, password, roles=[Role.ADMINISTRATOR], **extra_fields)


class User(auth.AbstractUser):
    roles = ArrayField(models.CharField(max_length=20, choices=Role), default=list, blank=True)

    objects: ClassVar[UserManager] = UserManager()

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.is_superuser = Role.ADMINISTRATOR in self.roles
        self.is_staff = not ADMIN_SITE_ROLES.isdisjoint(self.roles)
        super().save(*args, **kwargs)

    def has_role(self, *roles: Role) -> bool:
        return not {*roles, Role.ADMINISTRATOR}.isdisjoint(self.roles)


class Token(models.Model):
    """Only a hash of the secret is kept. `user` is the account that the token's writes are put down to."""

    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    user = models.ForeignKey(User, on_delete=models.PROTECT, editable=False)
    scopes = ArrayField(models.CharField(max_length=20, choices=[(scope.value, scope.value) for scope in Scope]))
    assessment = models.SlugField(
        max_length=100, blank=True, help_text="The slug of the one assessment that it may reach. Empty for all."
    )
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name
