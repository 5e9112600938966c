"""All that writes: training predictors and storing their predictions."""
