"""A small simulated installation, saved with what it said, for every later version to open.

`python -m tests.local.specimen` saves this version's in `stored/`. Run it for a release that changes a format.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import psycopg
from psycopg import sql

from itembank.accounts.scopes import Scope
from itembank.local.cluster import Cluster
from tests.api.test_over_http import CLIENT, PUBLISH_A_FORM
from tests.client import Api
from tests.processes import environment, run, serving, wait_for

STORED = Path(__file__).with_name("stored")
SMALL_MODELS = {"ITEMBANK_ENCODER": "sentence-transformers/all-MiniLM-L6-v2", "ITEMBANK_SOLVER": "none"}
ESSAY = ("", "ratings/", "severity/", "abilities/", "raters/", "alerts/", "fits/", "referrals/", "releases/", "scores/")
LISTS = ("items/", "forms/", "examinees/", "sessions/", "abilities/", "calibrations/", "predictors/", "predictions/")
BOOKKEEPING = ("django_", "auth_", "axes_", "jobs_", "accounts_token")


def full_access(env, server):
    return run(env, "token", "specimen", *(f"--scope={scope}" for scope in Scope)).stdout.strip()


def answer(api, path):
    """A record, or a list's first rows. Links lose the server's address."""
    body = api(f"{path}?limit=40" if path != "assessments/example-essay/" else path)
    return json.loads(json.dumps(body.get("results", body)).replace(api.root, ""))


def row_counts(data):
    with psycopg.connect(host=str(Cluster(data).socket_folder), user="itembank", dbname="itembank") as database:
        tables = [table for (table,) in database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")]
        query = sql.SQL("SELECT count(*) FROM {}")
        counts = {table: database.execute(query.format(sql.Identifier(table))).fetchone()[0] for table in tables}
    return {table: count for table, count in counts.items() if count and not table.startswith(BOOKKEEPING)}


def save(folder):
    env, stem = environment(folder / "data", **SMALL_MODELS), STORED / version("itembank")
    with serving(env) as server:
        token = full_access(env, server)
        api = Api(server.address, token)
        run(env, "shell", "--command", PUBLISH_A_FORM)
        subprocess.run([sys.executable, CLIENT, server.address, token], check=True)
        run(env, "shell", "--command", f"from tests.word_bank import *; write_word_bank({str(folder)!r})")
        run(env, "import", "items", folder / "items.csv", "--status", "operational")
        run(env, "import", "responses", folder / "responses.csv")
        api("items/", {"code": "RAPID", "stem": "Which means “rapid”?", "options": ["quick", "sour"], "key": ["A"]})
        wait_for(lambda: list(api.rows("predictions/?item=RAPID")), 600)
        wait_for(lambda: {job["state"] for job in api.rows("jobs/")} == {"done"}, 600)
        paths = [*LISTS, *(f"assessments/example-essay/{path}" for path in ESSAY)]
        said = {"rows": row_counts(folder / "data"), "answers": {path: answer(api, path) for path in paths}}
        run(env, "backup", f"{stem}.zip")
    Path(f"{stem}.json.gz").write_bytes(gzip.compress(json.dumps(said).encode(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save(Path(scratch).resolve())
