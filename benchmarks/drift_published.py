"""Every model on Hayashi and Uto's two files, beside the WAIC and the severities that they publish."""

import numpy as np

from benchmarks.drift_data import SHARED, hayashi
from raters.engine import MODELS, compare
from raters.engine.inference import fit

ORDER = ["markov", "linear", "markov-shared-steps", "linear-gmfrm", "markov-rasch"]
PUBLISHED = {
    "hayashi_all16": dict(zip(ORDER, [5027.95, 5361.58, 5225.05, 5104.46, 5032.36], strict=True)),
    "hayashi_uninstructed10": dict(zip(ORDER, [3134.70, 3279.44, 3190.80, 3154.33, 3137.14], strict=True)),
}


def main() -> None:
    if not (SHARED / "data").is_dir():
        raise SystemExit("Skipped: the real data sets are not in ../shared/data")
    for name, published in PUBLISHED.items():
        fits = {model: fit(hayashi(name), model=model) for model in MODELS}
        print(f"\n{name}\n{'model':20} {'WAIC':>7} published     LOO  difference  R-hat   ESS divergences")
        for row in compare({model: each.diagnostics for model, each in fits.items()}):
            checks = fits[row.model].diagnostics
            print(
                f"{row.model:20} {row.waic:7.1f} {published.get(row.model, np.nan):9.1f} {row.loo:7.1f}"
                f" {row.loo_difference:6.1f}±{row.loo_difference_se:4.1f} {checks.rhat_max:6.3f}"
                f" {checks.ess_min:5.0f} {checks.divergences}"
            )
        alerts = [(alert.rater is not None and alert.rater + 1, alert.direction) for alert in fits["adaptive"].alerts]
        print("adaptive's alerts:", alerts)
        if name == "hayashi_all16":
            theirs = np.loadtxt(SHARED / "data/raters/hayashi_published_rater_estimates.csv", delimiter=",", skiprows=1)
            error = np.sqrt(np.mean((fits["markov"].severity.mean / 1.7 - theirs[:, 2:6]) ** 2))
            print(f"markov's severities differ from the authors' by {error:.3f} RMS on their scale")


if __name__ == "__main__":
    main()
