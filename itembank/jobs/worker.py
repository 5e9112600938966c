"""One queue's Dramatiq worker, and the sweeper that sends it a message for each job that is behind."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

import dramatiq
import psycopg
from django.db import Error as DatabaseError
from django.db import close_old_connections, connection, transaction
from django.db.models import Q
from django.db.models.functions import Now
from redis import RedisError

from itembank.jobs.broker import make_broker
from itembank.jobs.child import Child, Stopping
from itembank.jobs.kinds import KINDS, Queue
from itembank.jobs.ledger import CHANNEL
from itembank.jobs.models import Job
from itembank.jobs.running import run_job
from itembank.local.supervisor import stopping

logger = logging.getLogger(__name__)

RESEND_AFTER = timedelta(seconds=10)
NICENESS = {Queue.FULL: 10, Queue.TRAIN: 10}
OUTAGES = (DatabaseError, psycopg.Error, RedisError, dramatiq.BrokerConnectionError)


def work(queue: Queue) -> None:
    """Runs until interrupted. A job that is cut short stays behind in the ledger, and runs again."""
    child = Child(NICENESS.get(queue, 0))
    broker = make_broker()

    @dramatiq.actor(broker=broker, queue_name=queue.value, actor_name=f"catch_up_{queue}")
    def catch_up(job_id: int) -> None:
        close_old_connections()
        with suppress(Stopping):
            run_job(job_id, child.execute)

    dramatiq.Worker(broker, queues={queue.value}, worker_threads=1).start()
    try:
        while not stopping.is_set():
            try:
                _sweep_on_each_request(queue, catch_up.send)
            except OUTAGES as error:
                logger.warning("The %s worker waits for the database or broker: %s", queue, error)
                connection.close()
                time.sleep(1)
    finally:
        child.close()


def _sweep_on_each_request(queue: Queue, send: Callable[[int], object]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(f"LISTEN {CHANNEL}")
    own_kinds = {name for name, kind in KINDS.items() if kind.queue == queue}
    while not stopping.is_set():
        sweep(queue, send)
        time.sleep(0.05)  # Lets a burst of requests share one sweep.
        deadline = time.monotonic() + 1
        while (left := deadline - time.monotonic()) > 0:
            if own_kinds & {notice.payload for notice in connection.connection.notifies(timeout=left, stop_after=1)}:
                break


def sweep(queue: Queue, send: Callable[[int], object]) -> None:
    """Messages are disposable: one that nobody acts on is sent again."""
    unsent = Job.objects.on(queue).due().filter(Q(sent_at=None) | Q(sent_at__lt=Now() - RESEND_AFTER))
    with transaction.atomic():
        idle = unsent.idle().select_for_update(skip_locked=True)
        job_ids = list(idle.order_by("due_at").values_list("pk", flat=True))
        Job.objects.filter(pk__in=job_ids).update(sent_at=Now())
    for job_id in job_ids:
        send(job_id)
