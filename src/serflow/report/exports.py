"""predictions.csv and scores.csv of a whole report."""

import pandas as pd

from serflow.evaluation.metrics import SCORE_COLUMNS, fill_conditions, get_clip_values
from serflow.report.context import ReportContext
from serflow.report.labels import Labels
from serflow.storage.records import BEST_ON_TEST, CLEAN, RUN_COLUMNS, concat_tables
from serflow.storage.specs import Run, list_runs


def collect_predictions(context: ReportContext) -> pd.DataFrame:
    """Return the parts' predictions, with each clip's path and the manifest's other columns."""
    has_best_on_test: dict[Run, bool] = {}
    for part in context.parts.values():
        for run in list_runs(part, context.missing_corpora):
            has_best_on_test[run] = has_best_on_test.get(run) or part.best_on_test
    table = context.select_runs(has_best_on_test).predictions
    if not len(table):
        return concat_tables([fill_conditions(table).assign(path="")])
    conditions = [CLEAN, *(c for part in context.parts.values() for c in part.test_conditions)]
    requested = [run for run, is_requested in has_best_on_test.items() if is_requested]
    is_requested = pd.MultiIndex.from_frame(table[RUN_COLUMNS]).isin(requested)
    table = fill_conditions(table[is_requested | (table.selection != BEST_ON_TEST)])
    table = table[table.condition.isin(conditions)].dropna(axis=1, how="all")

    columns = ["path"]
    for corpus in context.corpora.values():
        columns += [name for name in ("start", "end") if name in corpus.index]
        columns += corpus.metadata_columns
    added = {name: get_clip_values(table, name, context.corpora) for name in dict.fromkeys(columns)}
    return concat_tables([pd.concat([table, pd.DataFrame(added)], axis=1)])


def collect_scores(tables: list[pd.DataFrame], labels: Labels) -> pd.DataFrame:
    """Join the parts' scores, and add the columns that qualify them."""
    scores = pd.concat(tables).drop_duplicates([*SCORE_COLUMNS, "seed", "condition"])
    pairs = zip(scores.corpus, scores.protocol, strict=True)
    return scores.assign(
        speakers_shared=[pair in labels.shared_pairs for pair in pairs],
        developed_on=list(map(labels.is_developed, scores.corpus, scores.model)),
        transductive=scores.model.isin(labels.transductive_models),
    )
