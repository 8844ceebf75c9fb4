import numpy as np
import pandas as pd
import pytest

from serflow.report.verdicts import judge_gains


@pytest.mark.parametrize(
    ("tests", "published_gain", "expected"),
    [
        ([(3, 5, 0.01)], np.nan, "Reproduced"),
        ([(3, 5, 0.01)], 4, "Reproduced"),
        ([(3, 5, 0.01)], 6, "Reproduced, but smaller"),
        ([(3, 5, 0.01), (1, 3, 0.3)], np.nan, "Inconclusive"),
        ([(3, 5, 0.01), (-3, -1, 0.01)], np.nan, "Not reproduced"),
        ([(-1, 1, 0.3)], np.nan, "Inconclusive"),
        ([(1, 3, 0.3)], 2, "Inconclusive"),
        ([(1, 3, 0.3)], 6, "Not reproduced"),
    ],
)
def test_the_rule_for_gains(tests, published_gain, expected):
    assert (
        judge_gains(pd.DataFrame(tests, columns=["gain", "high", "p"]), published_gain) == expected
    )
