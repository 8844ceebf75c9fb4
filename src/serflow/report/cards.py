"""A final model's bundle, with the report's scores on unseen speakers added to its card."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd

from serflow.config.corpus import TRANSFER_PREFIX
from serflow.report.labels import Labels
from serflow.storage.bundles import Bundle, CardScore
from serflow.storage.specs import Run


def get_bundle_path(run: Run) -> Path:
    """Return the path within a report's directory."""
    return Path("models", run.corpus, f"{run.model}_seed{run.seed}.npz")


def add_card_scores(bundle: Bundle, run: Run, summary: pd.DataFrame, labels: Labels) -> Bundle:
    """Return `bundle` with the scores of its model config among the unbiased rows `summary`."""
    by_test = {score.test: score for score in _list_card_scores(run, summary, labels)}
    scores = [by_test[test] for test in sorted(by_test)]
    return replace(bundle, metadata=bundle.metadata.model_copy(update={"scores": scores}))


def _list_card_scores(run: Run, summary: pd.DataFrame, labels: Labels) -> Iterator[CardScore]:
    for row in summary.itertuples():
        if row.model != run.model:
            continue
        corpus = labels.corpus[row.corpus]
        if (row.corpus, row.protocol) == (run.corpus, "speakers"):
            test = f"Unseen speakers of {corpus}, by cross-validation"
        elif row.protocol == TRANSFER_PREFIX + run.corpus:
            test = f"On {corpus}, over the {row.classes} emotions that both corpora have"
        else:
            continue
        if labels.is_developed(row.corpus, run.model):
            test += " (the settings were developed there)"
        if (row.corpus, row.protocol) in labels.shared_pairs:
            test += " (test speakers also occur in training)"
        if run.model in labels.transductive_models:
            test += " (transductive)"
        interval = {"uar_low": row.uar_low, "uar_high": row.uar_high}
        yield CardScore(test=test, uar=row.uar, chance=100 / row.classes, **interval)
