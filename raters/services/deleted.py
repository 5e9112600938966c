"""Jobs whose assessment is deleted while they run."""

import functools
from collections.abc import Callable

from django.db import transaction

from itembank.jobs.kinds import Run
from raters.models import Assessment


def unless_deleted(handler: Callable[[Run], None]) -> Callable[[Run], None]:
    """The job ends quietly, at whichever step it finds its rows gone. Any other failure is still one."""

    @functools.wraps(handler)
    def run(job: Run) -> None:
        try:
            handler(job)
        except Exception:
            with transaction.atomic():  # the lock waits for a deletion that is under way
                if Assessment.objects.select_for_update(no_key=True).filter(pk=int(job.key)).exists():
                    raise

    return run
