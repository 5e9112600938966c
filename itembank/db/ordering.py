from django.db.models import F, Func, TextField, Value
from django.db.models.expressions import Combinable
from django.db.models.functions import Length


def in_natural_order(field: str) -> tuple[Combinable, ...]:
    """For `order_by`, so that Q2 comes before Q10. Only a number at the end counts."""
    stem = Func(F(field), Value("0123456789"), function="rtrim", output_field=TextField())
    return stem, Length(field), F(field)
