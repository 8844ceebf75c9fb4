"""One experiment's records and the scores computed from them: the input of every report item."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import pandas as pd

from serflow.evaluation.bootstrap import Scorer
from serflow.evaluation.comparison import Pair, compare_across_seeds, pair_models
from serflow.evaluation.metrics import (
    SCORE_COLUMNS,
    create_scorer,
    fill_conditions,
    group_rows,
    tabulate_scores,
    tabulate_seeds,
)
from serflow.report.context import ReportContext
from serflow.report.labels import METRIC_LABELS, SELECTION_LABELS, Labels, join_words
from serflow.storage.records import BEST_ON_TEST, CLEAN
from serflow.storage.specs import Run, list_interpreted_runs, list_runs
from serflow.storage.tables import read_csv


class ExperimentResults:
    """The results of the part `name` of a report. Scores are in percent.

    Attributes
    ----------
    context, config, experiment
        The whole report's inputs, its config, and this part's.
    labels
        Display names and marks.
    metric, metric_label
        The experiment's leading metric: a column of `summary`, and its name.
    fits, curves
        As in `Records`. `fits` also has `total_parameters`, which includes a pretrained encoder.
    """

    def __init__(self, context: ReportContext, name: str) -> None:
        self.context, self.config, self.name = context, context.config, name
        self.experiment = context.parts[name]
        self.labels = Labels(context, self.experiment.display_names)
        self.metric: str = self.experiment.metric
        self.metric_label = METRIC_LABELS[self.metric]
        records = context.select_runs(list_runs(self.experiment, context.missing_corpora))
        encoder_sizes = [cost.parameters if cost else 0 for cost in records.fits.extraction]
        self.fits = records.fits.assign(total_parameters=records.fits.parameters + encoder_sizes)
        self.curves, self._all_predictions = records.curves, records.predictions

    @property
    def has_predictions(self) -> bool:
        """False if every run is a final model, which has no test fold."""
        return len(self._all_predictions) > 0

    @cached_property
    def scorer(self) -> Scorer:
        """Scores the predictions of all its conditions, with `best_on_test` only on request."""
        predictions = fill_conditions(self._all_predictions)
        predictions = predictions[
            predictions.condition.isin([CLEAN, *self.experiment.test_conditions])
        ]
        if not self.experiment.best_on_test:
            predictions = predictions[predictions.selection != BEST_ON_TEST]
        return create_scorer(predictions, self.config, self.context.corpora)

    @cached_property
    def clean_predictions(self) -> pd.DataFrame:
        """The predictions on the original clips, with `best_on_test` only on request."""
        return self.scorer.predictions[self.scorer.predictions.condition == CLEAN]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The clean predictions of the epochs that were selected without the test fold."""
        return self.clean_predictions[self.clean_predictions.selection != BEST_ON_TEST]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The rows of scores.csv: one per seed and condition."""
        return tabulate_seeds(self.scorer)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per `SCORE_COLUMNS` of the clean predictions, as `tabulate_scores` gives it."""
        return tabulate_scores(self.scorer, self.clean_predictions[SCORE_COLUMNS])

    @cached_property
    def unbiased_summary(self) -> pd.DataFrame:
        """`summary` without `best_on_test`."""
        return self.summary[self.summary.selection != BEST_ON_TEST]

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each other model paired with the experiment's baseline."""
        return pair_models(self.scorer, self.experiment.baseline_model)

    def compare_across_seeds(self, baseline: str, metric: str) -> pd.DataFrame:
        """Return the table of `comparison.compare_across_seeds` for any baseline."""
        is_default = baseline == self.experiment.baseline_model
        pairs = self.pairs if is_default else pair_models(self.scorer, baseline)
        clip_counts = {name: len(corpus.index) for name, corpus in self.context.corpora.items()}
        return compare_across_seeds(self.scorer, pairs, metric, clip_counts)

    @cached_property
    def parameter_counts(self) -> pd.DataFrame:
        """`corpus`, `model` and `parameters`: the total, with any pretrained encoder."""
        groups = self.fits.groupby(["corpus", "model"], sort=False, as_index=False)
        return groups.agg(parameters=("total_parameters", "first"))

    @cached_property
    def interpretations(self) -> dict[Run, Path]:
        runs = list_interpreted_runs(self.experiment, self.context.missing_corpora)
        directories = self.context.interpretations
        return {run: directories[run] for run in runs if run in directories}

    @cached_property
    def interpreted_clips(self) -> pd.DataFrame:
        """`Interpretation.clips` of all corpora, with each clip's `arousal` and `valence`."""
        tables = (read_csv(path / "clips.csv") for path in self.interpretations.values())
        # Format 1 names the partition `side`.
        clips = pd.concat([t.rename(columns={"side": "partition"}) for t in tables])
        for dimension, levels in self.config.affect.to_dict().items():
            level_of = {name.lower(): level for level, names in levels.items() for name in names}
            clips[dimension] = clips.emotion.map(level_of)
        return clips.reset_index(drop=True)

    def format_notes(self, rows: pd.DataFrame) -> str:
        """Return a caption's sentences on the seeds, epochs and intervals of rows of `summary`."""
        fewest, most = rows.seeds.min(), rows.seeds.max()
        seed_count = most if fewest == most else f"{fewest} to {most}"
        seeds = "One seed." if most == 1 else f"Means over {seed_count} seeds."
        notes = [seeds, self.format_selections(rows)]
        if "resampled" in rows and rows.resampled.str.match(r"(\d|10) (?!clips)").any():
            notes.append("An interval from few speakers or groups is probably too narrow.")
        return " ".join(filter(None, notes))

    def format_selections(self, rows: pd.DataFrame) -> str:
        """Return sentences on how the epochs of the models in `rows` were selected."""
        models: dict[str, list[str]] = {}
        for name in rows.model.unique():
            if training := self.config.models[name].network_training:
                label = SELECTION_LABELS[training.selection]
                models.setdefault(label, []).append(self.labels.model[name])
        if not models:
            return ""
        clauses = [f"{label} for {join_words(names)}" for label, names in models.items()]
        text = f"epoch is the {', and the '.join(clauses if len(models) > 1 else models)}."
        if "selection" in rows and (rows.selection == BEST_ON_TEST).any():
            return f"The epoch “best on test” inflates the score; otherwise the {text}"
        return f"The {text}"


def split_by_model(table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield each model, protocol and their rows."""
    for (model, protocol), rows in group_rows(table, ["model", "protocol"]) if len(table) else ():
        yield model, protocol, table.iloc[rows]
