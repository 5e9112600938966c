"""What about an item deserves a second look, in words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from calibration.irt.rare_items import FEWEST_RESPONSES

FLAG_LABELS = {
    "wrong_key": "Likely wrong key",
    "moved_anchor": "Anchor moved",
    "unlinked": "Not linked",
    "drift": "Drift",
    "dif": "DIF",
    "misfit": "Misfit",
    "negative_slope": "Negative discrimination",
    "undetermined_b": "Difficulty undetermined",
    "no_variance": "All scored alike",
    "few_responses": "Too few responses",
}

FEWEST_FOR_FIT = 100
MISFIT_P = 0.002
MISFIT_GAP = 0.04
MISFIT_INFIT = 1.3


@dataclass(frozen=True)
class Flag:
    kind: str
    message: str


def flag_item(item: dict[str, Any]) -> Iterator[Flag]:
    """`item` is a record as `review_items` builds it."""
    count, slope = item["responses"], item["a"]
    if item["suggested_key"]:
        yield Flag("wrong_key", f"Abler examinees choose {item['suggested_key']} rather than the key.")
    elif not item["options"] and item["item_rest"] * count**0.5 < -1.645:
        yield Flag("wrong_key", "Abler examinees score lower on this item. Check its key.")
    if item["moved_in"] is not None:
        where = f" in {', '.join(item['moved_in'])}" if any(item["moved_in"]) else ""
        outcome = "Later cohorts do, so it is held for them." if item["anchor"] else "It was freed."
        yield Flag("moved_anchor", f"Responses{where} do not follow its anchor values. {outcome}")
    if (drift := item["drift"]) and drift["found"]:
        change = "easier, as a leaked item does" if drift["shift"] > 0 else "harder"
        yield Flag("drift", f"From {item['drift_onset']} on it is about {abs(drift['shift']):.1f} logits {change}.")
    for row in item["dif"]:
        if row["ets_class"] == "C":
            harder, easier = (row["focal"], row["reference"])[:: 1 if row["delta"] < 0 else -1]
            yield Flag(
                "dif", f"Harder for group “{harder}” than for equally able examinees in “{easier}” (ETS class C)."
            )
    if count >= FEWEST_FOR_FIT:
        if item["s_x2_p"] < MISFIT_P and item["gap"] >= MISFIT_GAP:
            yield Flag("misfit", f"Scores depart from its curve (S-X² {item['s_x2']:.0f} on {item['s_x2_df']:.0f} df).")
        elif item["infit"] > MISFIT_INFIT:
            yield Flag("misfit", f"Scores are noisier than its curve allows (infit {item['infit']:.2f}).")
    if count < FEWEST_RESPONSES and not item["anchor"]:
        yield Flag("few_responses", f"Fewer than {FEWEST_RESPONSES} responses say next to nothing about an item.")
        return
    if item["scored_alike"] and not item["anchor"]:
        who = {0: "Nobody got it right", item["max_score"]: "Everybody got it right"}.get(
            item["mean_score"], "All scored alike"
        )
        basis = "it has no finite estimate" if math.isnan(slope) else "its values come from the prior"
        yield Flag("no_variance", f"{who}, so {basis}.")
    elif item["b_undetermined"]:
        yield Flag("undetermined_b", "Its slope is too near zero for b to mean much. Read the intercept instead.")
    if slope < 0:
        yield Flag("negative_slope", "The chance of a right answer falls as ability rises.")
