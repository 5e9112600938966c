"""The names that people give to columns."""

import re
import unicodedata
from dataclasses import dataclass


def squash(header: str) -> str:
    """`Rated At`, `rated_at` and `RatedAt` are one name."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", header).casefold())


@dataclass(frozen=True)
class ColumnRole:
    """What a column holds, with its other usual names, likeliest first."""

    name: str
    aliases: tuple[str, ...] = ()

    @property
    def spellings(self) -> list[str]:
        forms = ("{}id", "id{}", "{}", "{}code", "{}no", "{}number")
        return [form.format(squash(name)) for name in (self.name, *self.aliases) for form in forms]


EXAMINEE = ColumnRole(
    "examinee",
    ("student", "candidate", "person", "test taker", "learner", "participant", "respondent", "pupil", "user", "受験者"),
)
GROUP = ColumnRole("group", ("examinee group", "subgroup"))
ITEM = ColumnRole("item", ("question", "項目", "問題"))
RATER = ColumnRole("rater", ("judge", "marker", "scorer", "grader", "reader", "examiner", "assessor", "評価者"))
SCORE = ColumnRole("score", ("rating", "mark", "points", "得点", "評点"))
TIME = ColumnRole("time", ("timestamp", "datetime", "date", "日時"))

COMMON = (EXAMINEE, GROUP, ITEM, RATER, SCORE, TIME)
