"""Real itembank processes for tests to start, watch and stop."""

import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
from django.db import connection

ITEMBANK = [sys.executable, "-m", "itembank"]


def environment(data, **extra):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")}
    return {**inherited, "ITEMBANK_DATA": str(data), "PYTHONPATH": str(Path(__file__).parents[1]), **extra}


def database_url(name=None):
    return f"postgres://itembank@/{connection.settings_dict['HOST']}/{name or connection.settings_dict['NAME']}"


def run(env, *arguments, check=True):
    done = subprocess.run([*ITEMBANK, *map(str, arguments)], env=env, capture_output=True, text=True)
    assert not (check and done.returncode), done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)
    return result


def alive(processes):
    def is_alive(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(is_alive, processes))


@contextmanager
def started(command, env=None, **options):
    process = psutil.Popen(command, env=env, text=True, **options)
    try:
        yield process
    finally:
        if alive([process]):
            process.terminate()
        try:
            process.wait(90)
        except psutil.TimeoutExpired:
            process.kill()  # or it would take the next test's jobs
            raise


@contextmanager
def serving(env, *arguments):
    """`itembank serve`, with its `address` and the admin's `password` if it printed one."""
    with started([*ITEMBANK, "serve", "--port", "0", *arguments], env, stdout=subprocess.PIPE) as server:
        said = ""
        while "Ctrl-C" not in said:
            line = server.stdout.readline()
            assert line, f"the server ended after saying: {said}"
            said += line
        server.address = re.search(r"http://[\d.:]+", said)[0]
        server.password = (found := re.search(r"password (\w+)", said)) and found[1]
        yield server
