"""Evidence for judging each item: classical statistics, fit, DIF, drift and its key."""

from calibration.irt.review.summary import Covariates, Review, review_items

__all__ = ["Covariates", "Review", "review_items"]
