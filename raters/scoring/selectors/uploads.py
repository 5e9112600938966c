from django.db.models import Exists, OuterRef, QuerySet

from raters.models import Rating
from raters.scoring.models import ReleasedScore, Script, ScriptUpload
from raters.scoring.rules.readings import WITHDRAWN


def withdrawable_scripts(upload: ScriptUpload) -> QuerySet[Script]:
    """A script stays while a mark or a code stands on it, and for good once its examinee has a released score."""
    same = {name: OuterRef(name) for name in ("examinee", "attempt", "task")}
    standing = Rating.objects.current().filter(assessment=upload.assessment_id, **same).exclude(condition=WITHDRAWN)
    released = ReleasedScore.objects.filter(
        release__assessment=upload.assessment_id, examinee=OuterRef("examinee"), attempt=OuterRef("attempt")
    )
    return upload.scripts.filter(~Exists(standing), ~Exists(released))
