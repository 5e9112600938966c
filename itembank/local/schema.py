"""Keep the database's tables in step with the code."""

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock
from psycopg.conninfo import make_conninfo


def is_current() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def migrate() -> None:
    with FileLock(settings.DATA / "migrate.lock"):
        if not is_current():
            call_command("migrate", verbosity=0)


def conninfo() -> str:
    """Django's connection, TLS options included, for programs that connect by themselves."""
    parameters = connection.get_connection_params()
    return make_conninfo(**{name: value for name, value in parameters.items() if isinstance(value, str | int)})
