"""The class probabilities of recordings over time."""

from pathlib import Path

import numpy as np
import pandas as pd

from serflow.errors import UserError
from serflow.report.panels import PanelGrid
from serflow.report.plotting import truncate_text
from serflow.report.style import PAGE_WIDTH, assign_emotion_styles, use_style
from serflow.storage.atomic import write_atomically

MAX_RECORDING_COUNT = 20


def plot_timelines(timelines: list[pd.DataFrame], path: Path) -> None:
    """Save one panel of stacked probabilities per recording. Windows without speech are blank.

    Parameters
    ----------
    timelines
        Consecutive windows, with the columns `path`, `end` in seconds, and `p_<emotion>`.
    path
        Its suffix selects the format.
    """
    if len(timelines) > MAX_RECORDING_COUNT:
        count = len(timelines)
        raise UserError(f"{path}: expected at most {MAX_RECORDING_COUNT} recordings, found {count}")
    titles = [truncate_text(Path(rows.path.iloc[0]).name, 70) for rows in timelines]
    with use_style():
        grid = PanelGrid(titles, 1.1, column_count=1, width=PAGE_WIDTH)
        for ax, rows in zip(grid.axes, timelines, strict=True):
            probabilities = rows.filter(regex="^p_").rename(columns=lambda name: name[2:]).fillna(0)
            unit, unit_seconds = ("Minutes", 60) if rows.end.max() > 300 else ("Seconds", 1)
            edges, lower = np.append(0, rows.end) / unit_seconds, np.zeros(len(rows))
            for emotion, (color, _) in assign_emotion_styles(probabilities).items():
                upper = lower + probabilities[emotion].to_numpy()
                ax.stairs(upper, edges, baseline=lower, fill=True, color=color, lw=0, label=emotion)
                lower = upper
            ax.set(xlabel=unit, ylabel="Probability", xlim=edges[[0, -1]], ylim=(0, 1))
        with write_atomically(path) as partial_path:
            grid.finish_figure().savefig(partial_path)
