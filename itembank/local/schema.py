"""Keep the database's tables in step with the code."""

import sys

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone
from filelock import FileLock

from itembank.local.backup import write_backup


def is_current() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    """An embedded database has nobody else to back it up, so that is done first."""
    with FileLock(settings.DATA / "migrate.lock"):
        if is_current():
            return
        if settings.EMBEDDED_DATABASE and connection.introspection.table_names():
            backup = settings.DATA / f"before-migration-{timezone.now():%Y%m%d-%H%M%S}.zip"
            write_backup(backup)
            print(f"Backed up to {backup} before migrating.", file=sys.stderr)
        call_command("migrate", verbosity=0)
