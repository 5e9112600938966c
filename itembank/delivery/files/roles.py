"""The columns of a response file."""

from itembank.tables import ColumnRole, columns

EXAMINEE = columns.EXAMINEE
# Only where nothing better names the examinee.
ROW_NAME = ColumnRole("id", ("name", "subject", "column 1"))
ITEM = columns.ITEM
SCORE = ColumnRole("score", ("correct", "is correct", "item score", *columns.SCORE.aliases, "result", "outcome"))
CHOSEN = ColumnRole("chosen", ("choice", "response", "answer", "resp", "option", "selected", "value", "解答", "回答"))
KEY = ColumnRole("key", ("answer key", "correct answer", "correct option", "correct response", "正答"))
COHORT = ColumnRole("cohort", ("administration", "wave"))
SESSION = ColumnRole("session", ("attempt", "sitting"))
VERSION = ColumnRole("version", ("item version",))
GROUP = columns.GROUP
TIME = ColumnRole("time", ("answered at", "responded at", "taken at", "test date", *columns.TIME.aliases))

# Not the key, which may as well be the name of a row.
IN_HEADER = (EXAMINEE, ROW_NAME, ITEM, SCORE, CHOSEN, COHORT, SESSION, GROUP, TIME)
