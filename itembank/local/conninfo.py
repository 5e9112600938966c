from django.db import connection
from psycopg.conninfo import make_conninfo


def conninfo(*, password: bool = True) -> str:
    """Django's connection, TLS options included, for programs that connect by themselves."""
    parameters = connection.get_connection_params() | ({} if password else {"password": None})
    return make_conninfo("", **{name: value for name, value in parameters.items() if isinstance(value, str | int)})
