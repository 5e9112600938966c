from raters.scoring.models.plans import Member, Plan, Task
from raters.scoring.models.releases import Erasure, Release, ReleasedScore
from raters.scoring.models.scripts import Assignment, Referral, Script, ScriptText

__all__ = [
    "Assignment",
    "Erasure",
    "Member",
    "Plan",
    "Referral",
    "Release",
    "ReleasedScore",
    "Script",
    "ScriptText",
    "Task",
]
