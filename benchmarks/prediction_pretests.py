"""What a predicted prior saves in a small pre-test, against a prior from the bank's own spread.

Each held-out item gets a random few of its real responses and is calibrated on the training items as anchors.
The reference is the same item calibrated on the rest of its responses.
"""

from collections import defaultdict

import numpy as np

from benchmarks.prediction_accuracy import public_bank
from calibration.irt import ItemParameters, ItemPriors, Responses, calibrate
from calibration.irt.dichotomous import log_odds, proportion_correct
from calibration.virtual.evaluation import FOLDS, assign_folds
from calibration.virtual.methods.gaussian import GaussianProcess
from calibration.virtual.methods.registry import resolved
from calibration.virtual.pretests import robust_priors
from calibration.virtual.settings import PredictorSettings

SIZES = (10, 25, 50)
DRAWS = 5


def with_trials(responses, training_rows, trials):
    """The training items' responses, then each trial's as an item of its own."""
    parts = [np.flatnonzero(responses.item == row) for row in training_rows] + trials
    names = (*(responses.items[row] for row in training_rows), *(f"trial {number}" for number in range(len(trials))))
    rows, item = np.concatenate(parts), np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
    return Responses(responses.examinees, names, responses.examinee[rows], item, responses.score[rows])


def fold_errors(bank, settings, held, random):
    """For each size: squared errors under the bank-wide and the predicted prior, and the reference's own variance."""
    training_rows, tested = np.flatnonzero(~held), np.repeat(np.flatnonzero(held), DRAWS)
    training = bank.subset(training_rows)
    examinee = GaussianProcess.train(training, settings)
    prediction, margins = examinee.predict([bank.items[row] for row in tested]), examinee.margins
    ids = tuple(item.id for item in training.items)
    anchors = ItemParameters(ids, training.slope, training.intercept[:, None], training.guessing)
    priors = [
        (training.slope.mean(), training.slope.std(), training.intercept.mean(), training.intercept.std()),
        (prediction.slope, margins.slope_sd, prediction.intercept(published=False), margins.intercept_sd),
    ]

    def fit(responses, item_priors=None):
        return calibrate(
            responses, anchors=anchors, item_priors=item_priors, free_moved_anchors=False, equivalent_groups=True
        )

    def p_correct(calibration):
        found = calibration.parameters
        return proportion_correct(found.slope, found.intercept)[len(training_rows) :]

    for size in SIZES:
        orders = [random.permutation(np.flatnonzero(bank.evidence.item == row)) for row in tested]
        reference = p_correct(fit(with_trials(bank.evidence, training_rows, [order[size:] for order in orders])))
        noise = 1 / (np.array([len(order) - size for order in orders]) * reference * (1 - reference))
        pretest = with_trials(bank.evidence, training_rows, [order[:size] for order in orders])
        preliminary, errors = fit(pretest), []
        for values in priors:
            given = ItemPriors(
                pretest.items[len(training_rows) :], *(value + np.zeros(len(tested)) for value in values)
            )
            estimate = p_correct(fit(pretest, robust_priors(given, preliminary)))
            errors.append((log_odds(estimate) - log_odds(reference)) ** 2)
        yield size, np.column_stack([*errors, noise])


def main():
    gains = defaultdict(list)
    for name in ("science_tf", "dbe_kt22", "viqt"):
        bank, random = public_bank(name), np.random.default_rng(0)
        settings = resolved(PredictorSettings(text_only=True), bank.items)
        fold, errors = assign_folds(bank.groups, FOLDS, 0), defaultdict(list)
        for number in range(FOLDS):
            for size, squares in fold_errors(bank, settings, fold == number, random):
                errors[size].append(squares)
        bank_wide, predicted, noise = np.array([np.concatenate(errors[size]).mean(axis=0) for size in SIZES]).T
        # Precision rises in step with responses, which turns a gain in precision into responses saved.
        precisions = 1 / (bank_wide - noise), 1 / (predicted - noise)
        saved = (precisions[1] - precisions[0]) / np.polyfit(SIZES, precisions[0], 1)[0]
        for at, size in enumerate(SIZES):
            gains[size].append(1 - np.sqrt(predicted[at] / bank_wide[at]))
            print(
                f"{name:10} {size} responses: RMSE {bank_wide[at] ** 0.5:.3f} bank-wide, {predicted[at] ** 0.5:.3f} "
                f"predicted, {gains[size][-1]:.1%} lower; {saved[at]:.1f} responses saved",
                flush=True,
            )
    print("Mean over the sets:", ", ".join(f"{np.mean(gains[size]):.1%} lower at {size}" for size in SIZES))


if __name__ == "__main__":
    main()
