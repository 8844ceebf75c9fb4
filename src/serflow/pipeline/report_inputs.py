"""Collect what a report is computed from: the records, the corpora and the audit of the folds."""

from collections.abc import Iterable

import pandas as pd

from serflow.config.corpus import WHOLE_CORPUS
from serflow.config.schema import Config
from serflow.corpora.audit import audit_folds, audit_transfer
from serflow.corpora.corpus import Corpus
from serflow.corpora.splitters import split_corpus
from serflow.errors import UserError
from serflow.pipeline import freshness, layout
from serflow.pipeline.plan import Plan
from serflow.registry import CORPUS_READERS
from serflow.report.context import ReportContext
from serflow.storage.bundles import Bundle
from serflow.storage.provenance import FILE_NAME
from serflow.storage.records import CLEAN, RUN_COLUMNS, Records, concat_tables
from serflow.storage.specs import Fit, Run, list_corpora, list_interpreted_runs, list_runs
from serflow.storage.tables import read_csv


def load_experiment_context(plan: Plan, name: str) -> ReportContext:
    """Read the experiment's records under results/, all of which must be current."""
    config, runs, fits = plan.config, plan.list_runs(name), plan.list_fits(name)
    interpreted_runs, tests = plan.list_interpreted_runs(name), plan.list_condition_tests(name)
    if not (
        all(freshness.is_fit_current(plan, fit) for fit in fits)
        and all(freshness.is_interpretation_current(plan, run) for run in interpreted_runs)
        and all(freshness.is_condition_test_current(plan, *test) for test in tests)
    ):
        raise UserError(f"{name}: its records or inputs changed during the run; run again")
    records = Records.read_directories(map(layout.get_fit_directory, fits))
    if tests:
        tables = [records.predictions.assign(condition=CLEAN)]
        for fit, condition in tests:
            table = read_csv(layout.get_condition_directory(fit, condition) / "predictions.csv")
            tables.append(table.assign(**fit.run._asdict(), fold=fit.fold, condition=condition))
        records.predictions = concat_tables(tables)
    corpora = {corpus: plan.load_corpus(corpus) for corpus in list_corpora(runs)}
    return ReportContext(
        name=name,
        title=config.experiments[name].title or name,
        config=config,
        parts=config.list_parts(name),
        records=records,
        corpora=corpora,
        audits=_audit_runs(runs, corpora, config),
        interpretations={run: layout.get_interpretation_directory(run) for run in interpreted_runs},
        final_models={
            run: Bundle.load(layout.get_fit_directory(Fit(run, 0)) / "model.npz")
            for run in runs
            if run.protocol == WHOLE_CORPUS
        },
        missing_corpora=plan.list_missing_corpora(name),
    )


def load_reference_context(plan: Plan) -> ReportContext:
    """Read the reference. Built-in corpora come from their tables, so no audio is needed."""
    config, directory = plan.config, layout.find_reference_directory()
    parts = {
        key: part for name in config.reproduce for key, part in config.list_parts(name).items()
    }
    planned_runs = dict.fromkeys(run for part in parts.values() for run in list_runs(part))
    records = Records.read_reference(directory).select_complete_runs()
    records = records.select_rows(pd.DataFrame(list(planned_runs), columns=RUN_COLUMNS))
    runs = list(dict.fromkeys(provenance.fit.run for provenance in records.fits.provenance))
    corpora = {
        name: plan.loader.load_expected(name)
        if name in CORPUS_READERS.kinds
        else plan.load_corpus(name)
        for name in list_corpora(runs)
    }
    directories = {
        run: layout.get_interpretation_directory(run, directory)
        for part in parts.values()
        for run in list_interpreted_runs(part)
    }
    return ReportContext(
        name=freshness.FIGURES,
        title=config.experiments[config.reproduce[0]].title or config.reproduce[0],
        config=config,
        parts=parts,
        records=records,
        corpora=corpora,
        audits=_audit_runs(runs, corpora, config),
        interpretations={
            run: path for run, path in directories.items() if (path / FILE_NAME).exists()
        },
        final_models={},
        missing_corpora=[],
    )


def _audit_runs(runs: Iterable[Run], corpora: dict[str, Corpus], config: Config) -> pd.DataFrame:
    rows = []
    for run in dict.fromkeys(run._replace(model="") for run in runs):
        corpus = corpora[run.corpus]
        if run.is_transfer:
            counts = audit_transfer(corpora[run.training_run.corpus], corpus)
        else:
            folds = split_corpus(corpus, run.protocol, config.protocols[run.protocol], run.seed)
            counts = audit_folds(corpus, folds)
        rows.append({"corpus": run.corpus, "protocol": run.protocol, "seed": run.seed} | counts)
    return pd.DataFrame(rows)
