"""Evidence for judging each item: classical statistics, fit, DIF, drift and its key."""

from calibration.irt.review.flags import FLAG_LABELS, Flag
from calibration.irt.review.summary import Covariates, Review, review_items

__all__ = ["FLAG_LABELS", "Covariates", "Flag", "Review", "review_items"]
