"""Dramatiq's broker: the database itself, or Redis where BROKER_URL names it."""

import dramatiq
import psycopg
from django.conf import settings
from dramatiq.brokers.redis import RedisBroker
from dramatiq_postgres import PostgresBroker, schema
from psycopg.conninfo import make_conninfo
from psycopg_pool import ConnectionPool

from itembank.local.conninfo import conninfo


def make_broker() -> dramatiq.Broker:
    # No middleware: the ledger retries, and the child process has the time limit.
    if settings.BROKER_URL.startswith(("redis:", "rediss:", "unix:")):
        return RedisBroker(url=settings.BROKER_URL, middleware=[])  # type: ignore[no-untyped-call]
    address = make_conninfo(settings.BROKER_URL or conninfo(), connect_timeout=5)
    with psycopg.connect(address) as own, own.cursor() as cursor:
        schema.init(cursor)
    pool = ConnectionPool(
        address,
        min_size=0,
        max_size=5,
        timeout=3,
        reconnect_timeout=3,
        open=True,
        check=ConnectionPool.check_connection,
    )
    broker: dramatiq.Broker = PostgresBroker(pool=pool, results=False, middleware=[])
    return broker
