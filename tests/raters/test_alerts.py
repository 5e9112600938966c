import socket
from datetime import timedelta
from email import message_from_bytes, policy
from smtplib import SMTPException

import pandas as pd
import pytest
from aiosmtpd.controller import Controller
from django.db.models.functions import Now
from django.utils import timezone

from itembank.accounts.roles import Role
from itembank.jobs.kinds import Crash
from itembank.jobs.models import Job
from itembank.jobs.running import run_job
from raters.engine import Alert as Finding
from raters.models import Alert, Rater
from raters.reporting.sentences import ALERT_COLUMNS, alert_sentence
from raters.services.alerts import acknowledge, send_mail, update_alerts
from tests.raters.samples import make_assessment

URL = "/api/v1/assessments/essay/alerts/"
EARLIER = timezone.now() - timedelta(days=2)


@pytest.fixture
def find(db):
    assessment = make_assessment(name="Essay\nBcc: someone@example.org")
    Rater.objects.create(code="r1")

    def found(*raters, size=1.0, since=EARLIER):
        rows = [
            (rater, "drift", size, f"“{rater}” drifted by {size}.", "harsher", -0.5, 80, 2, since) for rater in raters
        ]
        update_alerts(assessment=assessment, found=pd.DataFrame(rows, columns=ALERT_COLUMNS))

    return found


def test_an_alert_is_raised_once_and_follows_the_fits(api, find):
    find("r1", "")
    find("r1", "", size=1.5)
    assert [(row["rater"], row["size"]) for row in api.get(URL).data["results"]] == [("r1", 1.5), ("", 1.5)]
    find("")
    assert [row["rater"] for row in api.get(URL).data["results"]] == [""]
    assert [row["rater"] for row in api.get(f"{URL}?cleared=true").data["results"]] == ["r1"]


def test_an_alert_that_flickers_stays_acknowledged(api, find):
    find("r1")
    assert api.post(f"{URL}{Alert.objects.get().pk}/acknowledge/", {"note": "Retrained"}).status_code == 204
    find()
    find("r1")
    alert = Alert.objects.get()
    assert (alert.cleared_at, alert.note, Alert.objects.waiting().count()) == (None, "Retrained", 0)


def test_a_change_after_the_acknowledgement_is_a_new_alert(find, make_user):
    find("r1")
    acknowledge(alert=Alert.objects.get(), user=make_user(Role.SCORING_LEAD))
    find("r1", since=timezone.now() + timedelta(minutes=1))
    assert (Alert.objects.count(), Alert.objects.standing().count(), Alert.objects.waiting().count()) == (2, 1, 1)


def test_new_alerts_are_mailed_once_to_the_leads(find, make_user, run_jobs, settings, mailoutbox):
    settings.MAIL_ENABLED, settings.SITE_URL = True, "https://exams.example.org"
    lead, _ = make_user(Role.SCORING_LEAD), make_user(Role.RATER)
    for _ in range(2):
        find("r1", "")
        run_jobs("alert_mail")
    (message,) = mailoutbox
    assert (message.recipients(), message.subject.endswith("2 new rater alerts")) == ([lead.email], True)
    assert "“r1” drifted by 1.0." in message.body
    assert "https://exams.example.org/assessments/essay/alerts/" in message.body


class Inbox:
    """A mail server's handler, which gives each of its `refusals` before it takes a message."""

    def __init__(self):
        self.refusals, self.received = [], []

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop()
        self.received.append(envelope)
        return "250 OK"


@pytest.fixture
def inbox(settings):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host, port = probe.getsockname()
    server = Controller(Inbox(), hostname=host, port=port)
    server.start()
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.MAIL_ENABLED, settings.EMAIL_HOST, settings.EMAIL_PORT = True, host, port
    yield server.handler
    server.stop()


def attempt_mail():
    """One attempt, with a failure treated as a worker treats it."""

    def execute(kind, run):
        try:
            send_mail(run)
        except SMTPException as error:
            raise Crash(error) from error

    jobs = Job.objects.filter(kind="alert_mail")
    jobs.update(retry_at=Now())
    run_job(jobs.get().pk, execute)
    return jobs.get()


@pytest.mark.parametrize("refusals", [[], ["451 Try again later", "554 Not now"]])
def test_a_mail_server_gets_the_alerts_once_even_if_it_refuses_at_first(find, make_user, inbox, refusals):
    leads, inbox.refusals = [make_user(Role.SCORING_LEAD) for _ in range(2)], refusals[::-1]
    find("r1")
    for refusal in refusals:
        assert refusal[4:] in attempt_mail().error
        assert (inbox.received, Alert.objects.get().emailed_at) == ([], None)
    assert attempt_mail().error == ""
    find("r1")
    attempt_mail()
    (envelope,) = inbox.received
    message = message_from_bytes(envelope.content, policy=policy.default)
    assert sorted(envelope.rcpt_tos) == [lead.email for lead in leads]
    assert (message["Subject"], message["Bcc"]) == ("Essay Bcc: someone@example.org: 1 new rater alert", None)
    assert "“r1” drifted by 1.0." in message.get_content()


@pytest.mark.parametrize(
    ("kind", "direction", "points", "words"),
    [
        ("drift", "harsher", -0.62, "grown harsher since 3 Mar: scores are about 0.6 points lower"),
        ("drift", "milder", 0.62, "grown more lenient since 3 Mar: scores are about 0.6 points higher"),
        ("severity", "harsher", -0.08, "harsher than the panel since 3 Mar: scores average about 0.08 points lower"),
        ("inconsistency", "erratic", 0.4, "inconsistent since 3 Mar: scores scatter about 0.4 points more"),
        ("range", "uneven", 0.4, "avoided giving 2 and 4 since 3 Mar: that makes 10% of scores where 40% is usual"),
        ("range", "narrow", -0.3, "middle of the scale since 3 Mar: 10% of scores are at its ends where 40% is usual"),
    ],
)
def test_a_sentence_says_what_since_when_and_how_much(kind, direction, points, words):
    numbers = {"since": 0, "ratings": 80, "observed": 0.1, "expected": 0.4, "size": 1.0, "points": points}
    assert words in alert_sentence(
        Finding(rater=0, kind=kind, direction=direction, avoided=(2, 4), **numbers), "Rater 7", "3 Mar"
    )
