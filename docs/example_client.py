"""A delivery system playing one whole exam, with simulated examinees and raters.

python docs/example_client.py http://127.0.0.1:8000 TOKEN
"""

import random
import sys
import time
from datetime import UTC, datetime, timedelta

import requests

ROOT = f"{sys.argv[1]}/api/v1/"
ESSAY = "assessments/example-essay/"
http = requests.Session()
http.headers["Authorization"] = f"Token {sys.argv[2]}"


def call(method, path, body=None):
    answer = http.request(method, ROOT + path.removeprefix(ROOT), json=body, timeout=60)
    if not answer.ok:
        sys.exit(f"{method} {path}: {answer.json()['error']}")
    return answer.json() if answer.content else None


def rows(path):
    while path:
        page = call("GET", path)
        yield from page["results"]
        path = page["next"]


def wait_for(path, ready):
    while not ready(answer := call("GET", path)):
        time.sleep(1)
    return answer


random.seed(1)
ability = {f"example-{n}": random.gauss(0, 1) for n in range(240)}
raters = ["A", "B", "C", "D"]
start = datetime(2026, 3, 2, 9, tzinfo=UTC)

# 1. A few examinees sit a published form. Each finished session is scored at once.
form = call("GET", f"forms/{next(rows('forms/'))['code']}/")
for examinee in list(ability)[:3]:
    call("POST", "sessions/", [{"id": examinee, "examinee": examinee, "form": form["code"]}])
    items = [slot["item"] for slot in form["slots"] if slot["item"]["options"]]
    answers = [{"item": item["code"], "version": item["version"], "chosen": random.choice("AB")} for item in items]
    call("POST", "responses/", [{"session": examinee, **answer} for answer in answers])
    print("Session:", examinee, round(call("POST", f"sessions/{examinee}/finish/")["ability"], 2))

# 2. Everybody writes an essay. The pass mark is 3.5.
call("POST", "assessments/", {"slug": "example-essay", "name": "Example (simulated)", "min_score": 1, "max_score": 6})
call("PATCH", f"{ESSAY}scoring/", {"cuts": [{"grade": "pass", "score": 3.5}]})
call("POST", "scripts/", [{"assessment": "example-essay", "examinee": code, "text": "…"} for code in ability])


def rating(examinee, rater, hour):
    harshness = 1.2 if rater == "A" and hour >= 120 else 0  # Rater A changes halfway.
    return {
        "id": f"{examinee}/{rater}",
        "assessment": "example-essay",
        "examinee": examinee,
        "rater": rater,
        "score": min(6, max(1, round(3.5 + ability[examinee] - harshness + random.gauss(0, 0.5)))),
        "rated_at": (start + timedelta(hours=hour)).isoformat(),
    }


# 3. Each script is rated twice. The refit follows by itself, and raises an alert.
call(
    "POST",
    "ratings/",
    [rating(code, rater, hour) for hour, code in enumerate(ability) for rater in random.sample(raters, 2)],
)
wait_for(ESSAY, lambda assessment: assessment["fitted_ratings"] == assessment["ratings"])
alert = next(rows(f"{ESSAY}alerts/?kind=drift"))
print("Alert:", alert["message"])

# 4. Pause that rater, and have others read the 20 scripts whose grade is most in doubt.
call("POST", f"{ESSAY}members/", {"rater": alert["rater"], "paused": True})
call("POST", f"{ESSAY}referrals/", {"alert": alert["id"], "total": 20})
doubtful = list(rows(f"{ESSAY}referrals/?reason=doubtful"))
readers = [random.choice(sorted(set(raters) - {alert["rater"], *script["rated_by"]})) for script in doubtful]
call(
    "POST",
    "ratings/",
    [rating(script["examinee"], rater, 240) for script, rater in zip(doubtful, readers, strict=True)],
)
print("Rated again:", len(doubtful))

# 5. Release from a converged full fit, and read the scores.
call("POST", f"{ESSAY}fits/", {})
preview = wait_for(f"{ESSAY}releases/preview/", lambda preview: preview["ready"])
call("POST", f"{ESSAY}releases/", {"fit": preview["fit"], "grading": preview["grading"]})
scores = list(rows(f"{ESSAY}scores/"))
print("Released:", len(scores), "Passed:", sum(score["grade"] == "pass" for score in scores))
