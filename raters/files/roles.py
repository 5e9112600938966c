"""What the columns of a ratings file are usually called."""

from itembank.tables import ColumnRole, columns

RATER = ColumnRole("rater", (*columns.RATER.aliases, "annotator", "evaluator", "coder", "worker", "reviewer"))
EXAMINEE = ColumnRole(
    "examinee",
    (*columns.EXAMINEE.aliases, "testee", "ratee", "writer", "applicant", "script", "essay", "response", "output"),
)
SCORE = ColumnRole("score", (*columns.SCORE.aliases, "grade", "band", "value"))
TASK = ColumnRole("task", ("prompt", "question", "topic", "station", "課題"))
CRITERION = ColumnRole("criterion", ("criteria", "trait", "domain", "dimension", "aspect", "item", "rubric", "観点"))
ATTEMPT = ColumnRole("attempt", ("sitting",))
GROUP = ColumnRole(
    "group", (*columns.GROUP.aliases, "language", "L1", "gender", "sex", "ethnicity", "cohort", "school", "class")
)
TIME = ColumnRole(
    "time",
    ("rated at", "scored at", "marked at", "rated on", "rating date", "rating time", "date rated", "date scored",
     "scoring date", *columns.TIME.aliases, "created at"),
)  # fmt: skip
SLOT = ColumnRole(
    "slot",
    (
        "time slot",
        "time point",
        "day",
        "week",
        "month",
        "session",
        "occasion",
        "period",
        "wave",
        "round",
        "order",
        "sequence",
    ),
)
ID = ColumnRole("id", ("external id",))
SUPERSEDES = ColumnRole("supersedes")
CONDITION = ColumnRole("condition")
REASON = ColumnRole("reason")

ROLES = (EXAMINEE, RATER, SCORE, TASK, CRITERION, ATTEMPT, GROUP, TIME, SLOT, ID, SUPERSEDES, CONDITION, REASON)
