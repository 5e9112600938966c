"""Responses posted to a real server, beside a bare COPY of the same rows into the same table.

Then a simulated file of a million responses is imported, and the bank recalibrates.
"""

import io
import statistics
import tempfile
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import psycopg

from benchmarks.live_ratings import STORED_BATCHES, Site, seconds
from calibration.irt.simulation import simulate_items, simulate_responses
from itembank.local.cluster import Cluster
from tests.processes import environment, run, serving, wait_for

ITEMS = 50
COPIED = "session_id, item_id, version_id, chosen, answered_at, stamp"


def storing(site: Site, database: psycopg.Connection, size: int) -> None:
    """Each batch is posted, and then copied into as many other sessions."""
    rng, people = np.random.default_rng(size), size // ITEMS

    def copy_in(rows: bytes) -> None:
        with database.cursor().copy(f"COPY delivery_response ({COPIED}) FROM STDIN") as copy:
            copy.write(rows)

    posted, copied = [], []
    for batch in range(STORED_BATCHES[size]):
        sessions = [f"{size}-{batch}-{number}" for number in range(2 * people)]
        site.api("sessions/", orjson.dumps([{"id": name, "examinee": name} for name in sessions]))
        moments = iter(
            np.datetime_as_string(np.datetime64("2026-03-01T09:00:00") + np.arange(size), timezone="UTC").tolist()
        )
        body = [
            {"session": name, "item": f"i{item}", "chosen": "ABC"[rng.integers(3)], "answered_at": next(moments)}
            for name in sessions[:people]
            for item in range(ITEMS)
        ]
        posted.append(seconds(site.api, "responses/", orjson.dumps(body)))
        rows, columns = io.BytesIO(), COPIED.replace("session_id", f"session_id + {people}")
        newest = "stamp = (SELECT max(stamp) FROM delivery_batch)"
        with database.cursor().copy(f"COPY (SELECT {columns} FROM delivery_response WHERE {newest}) TO STDOUT") as copy:
            rows.writelines(copy)
        copied.append(seconds(copy_in, rows.getvalue()))
    api, bare = size / statistics.median(posted), size / statistics.median(copied)
    print(
        f"batches of {size:,}: {api:,.0f} responses/s by API, {bare:,.0f} by COPY, ratio {api / bare:.2f}", flush=True
    )


def importing(site: Site, database: psycopg.Connection, env: dict[str, str], path: Path) -> None:
    rng = np.random.default_rng(0)
    right = simulate_responses(rng, simulate_items(rng, ITEMS), rng.normal(size=1_000_000 // ITEMS)).score
    letters = np.where(right, "A", "B").reshape(-1, ITEMS)
    pd.DataFrame(letters, columns=[f"i{number}" for number in range(ITEMS)]).to_csv(path, index_label="examinee")
    print(f"1,000,000 responses imported in {seconds(run, env, 'import', 'responses', str(path)):.1f} s", flush=True)
    database.execute("UPDATE jobs_job SET retry_at = now() WHERE kind = 'calibration'")
    wait_for(lambda: site.job("calibration") == "done", 600)
    (job,), (fit,) = (site.api(call)["results"] for call in ("jobs/?kind=calibration", "calibrations/"))
    print(f"{fit['responses']:,} recalibrated, reviewed and published in {job['seconds']:.1f} s")
    for page in ("", f"{fit['id']}/approve/", "versions/1/"):
        print(f"/calibration/{page}: {min(seconds(site.page, f'/calibration/{page}') for _ in range(3)):.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as data:
        env, items = environment(data), Path(data) / "items.csv"
        rows = "".join(f"i{number},Question {number},yes,no,maybe,A\n" for number in range(ITEMS))
        items.write_text(f"item_id,stem,option_a,option_b,option_c,key\n{rows}")
        with serving(env) as server:
            run(env, "import", "items", str(items), "--status", "operational")
            site = Site(server.address, run(env, "token", "benchmark").stdout.strip(), server.password)
            found = Cluster(Path(data)).django_settings
            with psycopg.connect(
                host=found["HOST"], user=found["USER"], dbname=found["NAME"], autocommit=True
            ) as database:
                # Put off the calibrations, which would compete for the processor with one side only.
                database.execute(
                    "INSERT INTO jobs_job (kind, key, retry_at) VALUES ('calibration', 'bank', '2999-01-01')"
                )
                for size in STORED_BATCHES:
                    storing(site, database, size)
                importing(site, database, env, Path(data) / "responses.csv")


if __name__ == "__main__":
    main()
