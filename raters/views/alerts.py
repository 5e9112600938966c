"""How the pages order alerts and draw them."""

from collections.abc import Iterable

from django.db.models import F, QuerySet
from django.db.models.functions import Abs

from raters.analysis.tabulation import Analysis
from raters.models import Alert
from raters.reporting import sections


def ordered(alerts: QuerySet[Alert]) -> QuerySet[Alert]:
    """Waiting alerts first, and drift before the other kinds."""
    order = (F("acknowledged_at").desc(nulls_first=True), "kind", Abs("points").desc(), "pk")
    return alerts.select_related("rater", "acknowledged_by").order_by(*order)


def with_plots(analysis: Analysis, alerts: Iterable[Alert]) -> list[sections.Context]:
    fitted = {"", *analysis.tables["raters"]["rater"]}
    return [
        {
            "alert": alert,
            "plot": alert.rater_code in fitted
            and sections.alert_plot(analysis, rater=alert.rater_code, kind=alert.kind, since_slot=alert.since_slot),
        }
        for alert in alerts
    ]
