import signal
import socket
import stat
from urllib.request import Request, urlopen

from itembank.local.cluster import Cluster
from tests.processes import alive, environment, run, serving, wait_for


def status(url, token=None):
    with urlopen(Request(url, headers={"Authorization": f"Token {token}"} if token else {}), timeout=60) as answer:
        return answer.status


def test_a_second_start_finds_its_data_and_no_process_outlives_either(tmp_path):
    data = tmp_path / ("a folder whose path is too long for a socket é " * 3).strip()
    env = environment(data)
    with serving(env) as first:
        assert status(f"{first.address}/readyz") == 200
        token = run(env, "token", "delivery").stdout.removesuffix("\n")
        for private in (data, data / "secret-key", Cluster(data).socket_folder):
            assert not stat.S_IMODE(private.stat().st_mode) & 0o077
        children = first.children(recursive=True)
        first.send_signal(signal.SIGINT)
        assert first.wait(90) == 0
        assert not alive(children)

    with serving(env) as second:
        assert second.password == first.password
        assert status(f"{second.address}/api/v1/jobs/", token) == 200
        children = second.children(recursive=True)
        second.kill()
        wait_for(lambda: not alive(children))


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = run(environment(tmp_path), "serve", "--port", taken.getsockname()[1], check=False)
    assert done.returncode == 2
    assert "already in use" in done.stderr


def test_a_deployed_site_passes_djangos_checks(tmp_path):
    env = environment(
        tmp_path, ITEMBANK_URL="https://bank.example.org", DATABASE_URL="postgres://unused@localhost/none"
    )
    assert "no issues" in run(env, "check", "--deploy", "--fail-level", "WARNING").stdout
