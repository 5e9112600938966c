import shutil
import subprocess
from urllib.error import HTTPError

import pytest

from tests.client import Api
from tests.local.faults import insist
from tests.processes import environment, run, serving


@pytest.fixture
def small_disk(tmp_path):
    if (
        not shutil.which("mount")
        or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", tmp_path]).returncode
    ):
        pytest.skip("mounting a small disk needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def examinees(batch):
    return [{"id": f"{batch}-{n}"} for n in range(5000)]


def test_a_full_disk_refuses_writes_whole_and_loses_nothing(small_disk):
    env = environment(small_disk / "data")
    with serving(env) as server:
        api = Api(server.address, run(env, "token", "delivery").stdout.strip())
        api("examinees/", examinees("before"))
        subprocess.run(
            ["fallocate", "--length", str(shutil.disk_usage(small_disk).free), small_disk / "filler"], check=True
        )
        with pytest.raises(HTTPError) as refusal:
            api("examinees/", examinees("during"))
        assert refusal.value.code == 507
        assert "disk is full" in refusal.value.read().decode()

        (small_disk / "filler").unlink()
        insist(api, "examinees/", examinees("after"))
        stored = {row["id"] for row in api.rows("examinees/")}
        assert stored == {row["id"] for row in examinees("before") + examinees("after")}
