import re

import pandas as pd
import pytest

from raters.reporting.figures import NAMED_ON_AXIS, raters_plot


@pytest.mark.parametrize("count", [3, 16, 18, NAMED_ON_AXIS])
def test_raters_compared_names_every_rater(count):
    names = [f"second-marker-{n:02}" for n in range(count)]
    raters = pd.DataFrame({"rater": names, "severity": range(count), "severity_sd": 0.2})
    assert len(set(re.findall(r">(second[^<]*)</text>", raters_plot(raters, set()).svg()))) == count
