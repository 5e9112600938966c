from django.contrib import admin

from calibration.predictions.models import Prediction, Predictor
from itembank.accounts.roles import Role
from itembank.web.admin import ReadOnlyAdmin


@admin.register(Predictor)
class PredictorAdmin(ReadOnlyAdmin[Predictor]):
    roles = (Role.PSYCHOMETRICIAN,)
    list_display = ("__str__", "is_current", "encoder", "verdict", "created_at")
    list_filter = ("method", "is_current")
    exclude = ("file",)


@admin.register(Prediction)
class PredictionAdmin(ReadOnlyAdmin[Prediction]):
    roles = (Role.PSYCHOMETRICIAN,)
    list_display = ("version", "a", "b", "p_correct", "p_lower", "p_upper", "basis", "made_at")
    list_filter = ("basis",)
    list_select_related = ("version__item",)
    search_fields = ("=version__item__code",)
