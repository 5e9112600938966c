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
        forms = ("{}id", "id{}", "{}", "{}code", "{}no", "{}number", "{}番号")
        names = [squash(name) for name in (self.name, *self.aliases)]
        # Any id comes before any name, which two people may share.
        return [form.format(name) for name in names for form in forms] + [f"{name}name" for name in names]


EXAMINEE = ColumnRole(
    "examinee",
    ("student", "candidate", "person", "test taker", "learner", "participant", "respondent", "pupil", "user",
     "受験者", "受験", "学籍"),
)  # fmt: skip
GROUP = ColumnRole("group", ("examinee group", "subgroup"))
ITEM = ColumnRole("item", ("question", "項目", "問題"))
RATER = ColumnRole(
    "rater", ("judge", "marker", "scorer", "grader", "reader", "examiner", "assessor", "評価者", "採点者")
)
SCORE = ColumnRole("score", ("rating", "mark", "points", "得点", "評点", "点数"))
TIME = ColumnRole("time", ("timestamp", "datetime", "date", "日時"))

# Facts about people, which may be coded just as scores are.
BACKGROUND = ColumnRole(
    "gender",
    (
        *("sex", "female", "male", "age", "grade", "year", "class", "school", "form", "booklet", "version"),
        *("language", "country", "region", "ethnicity", "race", "weight", "pass", "passed", "rank", "percent"),
        *("total", "total score", "raw score", "sum", "sum score", "score", "ability", "theta", "duration"),
        *("no", "number", "row", "index"),
    ),
)

COMMON = (EXAMINEE, GROUP, ITEM, RATER, SCORE, TIME)
