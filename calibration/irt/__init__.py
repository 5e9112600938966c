"""Item response theory on plain arrays: calibration, abilities, linking and item review."""

from calibration.irt.abilities import estimate_abilities
from calibration.irt.estimation import calibrate
from calibration.irt.parameters import ItemParameters, ItemPriors
from calibration.irt.responses import Responses
from calibration.irt.results import CalibrationResult

__all__ = ["CalibrationResult", "ItemParameters", "ItemPriors", "Responses", "calibrate", "estimate_abilities"]
