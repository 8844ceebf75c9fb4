"""The autoencoder's 2-D code of a model's embeddings, by emotion, arousal and valence."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from serflow.evaluation.projection import NEIGHBOR_COUNT, measure_separability
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.panels import AXIS_LEGEND_COLUMN_COUNT, PanelGrid
from serflow.report.plotting import truncate_text
from serflow.report.results import ExperimentResults
from serflow.report.style import BLUE, GOLD, RED, SeriesStyle, assign_emotion_styles
from serflow.report.tables import format_estimates, pivot_table

_LEVEL_STYLES = SeriesStyle(RED, "^"), SeriesStyle(GOLD, "o"), SeriesStyle(BLUE, "v")
_AFFECT_STYLES = {
    "arousal": dict(zip(("high", "middle", "low"), _LEVEL_STYLES, strict=True)),
    "valence": dict(zip(("positive", "middle", "negative"), _LEVEL_STYLES, strict=True)),
}
_MAX_POINT_COUNT = 3000  # per partition


class ProjectionsBuilder(ReportItemBuilder):
    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        if not results.interpretations:
            return
        labels, rows = results.labels, []
        groups = results.interpreted_clips.groupby(["corpus", "model", "protocol"], sort=False)
        for (corpus, model, protocol), points in groups:
            tested = points[points.partition == "test"]
            styles = {"emotion": assign_emotion_styles(points.emotion)}
            styles |= {k: v for k, v in _AFFECT_STYLES.items() if tested[k].nunique() > 1}
            title = f"{labels.model[model]} on {labels.corpus[corpus]}"
            grid = PanelGrid([f"{title}: {label}" for label in styles], 1.9, column_count=3)
            for ax, label in zip(grid.axes, styles, strict=True):
                _draw_points(ax, points, label, styles[label])
                row = {"corpus": corpus, "model": model, "protocol": protocol}
                row |= {"selection": results.config.models[model].selection, "label": label}
                rows.append(row | measure_separability(points.dropna(subset=label), label))
            caption = (
                f"The embeddings of {labels.format_run(corpus, model, protocol)}, in the first "
                "fold, projected by an autoencoder. Both were trained on the small points; the "
                "large points are test clips."
            )
            yield ReportItem(f"projections_{corpus}", caption, grid.finish_figure(legend={}))

        table = pd.DataFrame(rows)
        cells = [
            cell._replace(details=(*cell.details, f"chance {chance:.0f}"))
            for cell, chance in zip(
                format_estimates(table, "uar", labels.list_marks(table)), table.chance, strict=True
            )
        ]
        keys = labels.format_keys(table, "corpus", "model", "protocol")
        yield ReportItem(
            "separability",
            f"How well the projection separates each label: UAR in percent of a {NEIGHBOR_COUNT}-"
            "nearest-neighbor classifier from training to test points, with 95% intervals.",
            pivot_table(table, keys, list(table.label.str.capitalize()), cells),
        )


def _draw_points(
    ax: Axes, points: pd.DataFrame, label: str, styles: dict[str, SeriesStyle]
) -> None:
    for partition in ("train", "test"):
        clips = points[points.partition == partition]
        clips = clips.sample(min(len(clips), _MAX_POINT_COUNT), random_state=0)
        for name, (color, marker) in styles.items():
            x, y = clips.loc[clips[label] == name, ["x", "y"]].to_numpy().T
            size = 1.35 if marker == "*" else 1
            if partition == "train":
                ax.plot(x, y, marker, color=color, ms=2 * size, mew=0, alpha=0.35)
            elif name in {*points[label]}:
                text = truncate_text(name, 11)
                ax.plot(x, y, marker, color=color, ms=4.2 * size, mec="white", mew=0.25, label=text)
    ax.set(xticks=[], yticks=[])
    options = {"columnspacing": 0.4, "handletextpad": 0.1, "handlelength": 1.2}
    ax.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.02), ncols=AXIS_LEGEND_COLUMN_COUNT, **options
    )
