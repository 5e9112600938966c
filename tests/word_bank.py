"""24 of the demo's vocabulary items with simulated responses, as files."""

import numpy as np
import pandas as pd

from itembank.items.demo import demo_items, intended_difficulties
from itembank.items.formats.html.plain import plain_text


def write_word_bank(folder):
    words = [item for item in demo_items() if item.id.startswith("VOC")][:24]
    columns = ["item_id", "stem", "option_a", "option_b", "option_c", "option_d", "key"]
    rows = [(item.id, plain_text(item.stem), *item.options, item.key_letters) for item in words]
    pd.DataFrame(rows, columns=columns).to_csv(f"{folder}/items.csv", index=False)
    rng = np.random.default_rng(0)
    gap = rng.normal(size=(150, 1)) - [intended_difficulties()[item.id] for item in words]
    right = pd.DataFrame((rng.logistic(size=gap.shape) < gap).astype(int), columns=[item.id for item in words])
    right.to_csv(f"{folder}/responses.csv", index_label="examinee")
