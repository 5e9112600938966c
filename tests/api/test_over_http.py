"""The documented client, then Schemathesis on what it leaves behind, against a real server and workers."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from itembank.accounts.scopes import Scope
from tests.processes import environment, run, serving

CLIENT = Path(__file__).parents[2] / "docs" / "example_client.py"
PUBLISH_A_FORM = "from tests.assembly.samples import *; make_bank(); make_form(published=True)"
KNOWN_RECORDS = """
[parameters]
"path.slug" = "example-essay"
"path.session_id" = "example-0"
"path.number" = 1
"""
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    env = environment(tmp_path_factory.mktemp("data"))
    with serving(env) as server:
        run(env, "shell", "--command", PUBLISH_A_FORM)
        server.token = run(env, "token", "vendor", *(f"--scope={scope}" for scope in Scope)).stdout.strip()
        command = [sys.executable, CLIENT, server.address, server.token]
        server.said = subprocess.check_output(command, text=True, timeout=600)
        yield server


def test_the_example_client_plays_a_whole_exam(exam):
    assert exam.said.count("Session: example-") == 3
    assert "Alert: Rater A has grown harsher" in exam.said
    assert "Rated again: 20" in exam.said
    assert 90 < int(re.search(r"Released: 240 Passed: (\d+)", exam.said)[1]) < 150


def test_schemathesis_finds_no_server_error_and_no_mismatch(exam, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(KNOWN_RECORDS)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{exam.address}/api/schema/"]
    options = ["--checks", CHECKS, "--phases", "fuzzing", "--max-examples", "15", "--seed", "1"]
    options += ["--header", f"Authorization: Token {exam.token}", "--suppress-health-check", "all"]
    done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout
