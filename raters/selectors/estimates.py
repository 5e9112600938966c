"""Reading the tables of a published fit or of a release. They name examinees by primary key."""

from collections.abc import Iterator, Mapping

import pandas as pd

from itembank.db.tables import PART_ROWS, HasTables, read_rows, read_table
from itembank.delivery.models import Examinee
from raters.analysis.rating_set import LAST_ATTEMPT
from raters.analysis.tabulation import Analysis
from raters.models import Fit
from raters.reporting.sentences import ALERT_COLUMNS, worded

ROWS_A_SITTING = {"abilities": 1, "marks": 1_000_000, "subscores": 10_000}  # room in a key, in tables by examinee


def rows_of_examinee(owner: HasTables, name: str, pk: int) -> pd.DataFrame:
    span = (LAST_ATTEMPT + 1) * ROWS_A_SITTING[name]
    rows = read_rows(owner, name, after=pk * span - 1)
    return rows[rows["key"] // span == pk]


def rows_about(fit: Fit, name: str, column: str, code: str) -> pd.DataFrame:
    """The rows of one `rater`, or of one `examinee`'s attempts."""
    if column == "rater":
        table = read_table(fit, name)
        return table[table["rater"] == code]
    return rows_of_examinee(fit, name, Examinee.objects.filter(code=code).values_list("pk", flat=True).first() or 0)


def with_examinee_codes(table: pd.DataFrame) -> pd.DataFrame:
    if "examinee" not in table or table.empty:
        return table
    keys = table["examinee"]
    wanted = {"pk__in": keys.tolist()} if len(keys) <= PART_ROWS else {"pk__range": (keys.min(), keys.max())}
    return table.assign(examinee=keys.map(dict(Examinee.objects.filter(**wanted).values_list("pk", "code"))))


class _Tables(Mapping[str, pd.DataFrame]):
    """Reads each table when it is first wanted."""

    def __init__(self, fit: Fit, read: dict[str, pd.DataFrame]) -> None:
        self.fit, self.read = fit, read

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self.read:
            self.read[name] = with_examinee_codes(
                read_table(self.fit, name).drop(columns=["key", "rating"], errors="ignore")
            )
        return self.read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fit.parts.values_list("table", flat=True).distinct())

    def __len__(self) -> int:
        return sum(1 for _ in self)


def stored_analysis(fit: Fit) -> Analysis:
    """With the assessment's standing alerts, whichever tier the estimates come from."""
    standing = fit.assessment.alerts.standing().order_by("pk").values_list("rater__code", *ALERT_COLUMNS[1:])
    alerts = pd.DataFrame([(code or "", *rest) for code, *rest in standing], columns=ALERT_COLUMNS)
    return Analysis(worded(fit.summary), _Tables(fit, {"alerts": alerts}))
