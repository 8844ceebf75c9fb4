import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from serflow.report.plotting import draw_heat_map


def test_a_heat_map_may_have_one_row():
    ax, table = Figure().subplots(), pd.DataFrame([[10, 20, 30]], ["source"], ["a", "b", "c"])
    draw_heat_map(ax, table, np.asarray(table, str))
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b", "c"]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["source"]
    assert (ax.get_xlim(), ax.get_ylim()) == ((-0.5, 2.5), (0.5, -0.5))
