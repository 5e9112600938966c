from raters.scoring.models.plans import Member, Plan, Task
from raters.scoring.models.releases import Release, ReleasedScore, ReleasePart
from raters.scoring.models.scripts import Assignment, Referral, Script, ScriptText, ScriptUpload

__all__ = [
    "Assignment",
    "Member",
    "Plan",
    "Referral",
    "Release",
    "ReleasePart",
    "ReleasedScore",
    "Script",
    "ScriptText",
    "ScriptUpload",
    "Task",
]
