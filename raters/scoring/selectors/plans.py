from raters.models import Assessment
from raters.scoring.models import Plan


def plan_of(assessment: Assessment) -> Plan:
    """The defaults, until something is stored."""
    return Plan.objects.filter(assessment=assessment).first() or Plan(assessment=assessment)
