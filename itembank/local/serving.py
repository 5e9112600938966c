"""`itembank serve`: the database, the web server and the workers on one machine."""

import os
import socket
import sys
from contextlib import ExitStack, closing

import click
from django.conf import settings
from django.db import connections

from itembank.accounts.services import first_sign_in
from itembank.errors import ItembankError
from itembank.jobs.kinds import Queue
from itembank.local import processes
from itembank.local.cluster import Cluster
from itembank.local.demo import load_demo
from itembank.local.schema import migrate
from itembank.local.supervisor import Supervised, watch, workers


def serve(*, port: int, demo: bool) -> None:
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(port))
        cluster = Cluster(settings.DATA)
        starters = {"database": cluster.start} if settings.EMBEDDED_DATABASE else {}
        database = stack.enter_context(closing(Supervised(starters, cluster.stop)))
        database.start()
        migrate()
        demo_users = load_demo() if demo else []
        password = first_sign_in()
        connections.close_all()

        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        os.environ.setdefault("ITEMBANK_URL", address)
        starters = {"web server": lambda: _start_web_server(listener), **workers(list(Queue))}
        services = stack.enter_context(closing(Supervised(starters)))
        services.start()

        click.echo(f"itembank is at {address}/")
        if password:
            click.echo(f"Sign in as admin with the password {password}")
        if demo_users:
            click.echo(f"The demo's ratings and responses are simulated. Its other users: {', '.join(demo_users)}")
        click.echo(f"Data are in {settings.DATA}. Ctrl-C stops everything.")
        watch(database, services)


def _listen(port: int) -> socket.socket:
    """The supervisor holds the port, so requests wait while the web server starts instead of being refused."""
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ItembankError(f"Port {port}: {os.strerror(error.errno or 0)}. Choose another with --port.") from error


def _start_web_server(listener: socket.socket) -> processes.Process:
    command = [sys.executable, "-P", "-m", "gunicorn", "--config=python:itembank.gunicorn"]
    return processes.spawn([*command, f"--bind=fd://{listener.fileno()}"], pass_fds=[listener.fileno()])
