"""Tables as they are printed."""

import pandas as pd

from serflow.report.markup import format_latex_table, format_markdown
from serflow.report.tables import Cell, build_table, format_estimates, format_number, pivot_table


def test_ties_round_up_and_zero_has_no_minus_sign():
    values = 89.35, 93.45, 91.25, -0.04, -2.5, None
    assert [*map(format_number, values)] == ["89.4", "93.5", "91.3", "0.0", "−2.5", "–"]


def test_a_score_has_the_deviation_and_interval_that_exist():
    rows = pd.DataFrame(
        {"x": [80, 70], "x_sd": [0, None], "x_low": [None, 0], "x_high": [None, 75]}
    )
    assert [*map(str, format_estimates(rows, "x"))] == ["80.0 ± 0.0", "70.0 [0.0, 75.0]"]


def test_a_pivot_groups_its_rows_and_moves_constant_labels_out():
    labels = {"A": ["x", "y", "x"], "B": ["1", "1", "2"], "C": ["same"] * 3}
    table = pivot_table(pd.DataFrame(), labels, ["p", "p", "q"], [*map(Cell, "abc")])
    assert table.constants == {"C": "same"}
    actual = [[*map(str, row)] for row in table.grouped_rows]
    assert actual == [["x", "1", "a", "–"], ["", "2", "–", "c"], ["y", "1", "b", "–"]]


def test_labels_stay_text_in_markdown_and_latex():
    labels = {"Model": [r"a|b *c* <i> \input{x} 5% $", "other"]}
    table = build_table(pd.DataFrame(), labels, {"UAR": [Cell("1.0", is_bold=True), Cell("0.5")]})
    expected = r"| a\|b \*c\* &lt;i> \\input{x} 5% \$ | **1.0** |"
    assert format_markdown(table).splitlines()[2] == expected
    latex = format_latex_table(table, "50% & more", "name")
    assert r"\textbackslash{}input\{x\} 5\% \$ & \textbf{1.0} \\" in latex
    assert r"\caption{50\% \& more}\label{tab:name}" in latex
