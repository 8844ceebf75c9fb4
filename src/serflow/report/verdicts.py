"""The verdict on each claim of config/claims.csv, by rules that read only the records."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from serflow.evaluation.entropy import compare_arousal_levels
from serflow.evaluation.projection import measure_separability
from serflow.evaluation.significance import ALPHA, compute_mean_test
from serflow.package_data import CONFIG_DIRECTORY
from serflow.report.items.base import ReportItem
from serflow.report.labels import DEVELOPED_MARK, SHARED_MARK, join_words
from serflow.report.results import ExperimentResults
from serflow.report.tables import build_table, format_interval, format_number, format_p_value
from serflow.storage.tables import read_csv

REPRODUCED, SMALLER, PARTLY = "Reproduced", "Reproduced, but smaller", "Partly reproduced"
NOT_REPRODUCED, INCONCLUSIVE, NOT_TESTED = "Not reproduced", "Inconclusive", "Not tested"
RULES = (
    "A published score is reproduced if it is not above our 95% interval, and a claim on several "
    "scores is partly reproduced if only some are. A claimed gain is reproduced if each of its "
    f"differences is positive with p < {ALPHA} after Holm's correction, and “smaller” if the "
    "published size is above our interval. Otherwise it is not reproduced if a difference is "
    "significantly negative or the published size is above our interval, and else inconclusive. "
    "GM-TCNet's published figures are of the epoch that was best on the test fold, so ours are "
    "too, except against the authors' correction."
)
Verdict = tuple[str, str]  # the verdict and its evidence
_NO_DATA = NOT_TESTED, "The records have too few runs."


def judge_claims(results: ExperimentResults) -> list[dict[str, str]]:
    """Return `paper`, `claim`, `verdict` and `evidence` for the claims that `results` tests."""
    claims = read_csv(CONFIG_DIRECTORY / "claims.csv", ["competitors", "selection", "figure"])
    verdicts = []
    for claim in claims[claims.experiment == results.name].itertuples():
        if claim.model in {*results.fits.model[results.fits.protocol == claim.protocol]}:
            verdict, evidence = _RULE_FUNCTIONS[claim.rule](claim, results)
            text = claim.claim + _format_claim_marks(claim, results)
            verdicts.append(
                {"paper": claim.paper, "claim": text, "verdict": verdict, "evidence": evidence}
            )
    return verdicts


def build_verdict_item(verdicts: list[dict[str, str]]) -> ReportItem:
    data = pd.DataFrame(verdicts).sort_values("paper", kind="stable")
    values = {column.capitalize(): list(data[column]) for column in ("verdict", "evidence")}
    table = build_table(data, {"Claim": list(data.claim)}, values)
    if data.paper.nunique() > 1:
        table.columns.insert(0, ("Paper", list(data.paper)))
    return ReportItem("verdicts", f"The published claims against our records. {RULES}", table)


def judge_gains(tests: pd.DataFrame, published_gain: float = np.nan) -> str:
    """Apply the rule for claimed gains to rows with `gain`, `high` and `p`."""
    is_significant, is_smaller = tests.p < ALPHA, (tests.high < published_gain).any()
    if (is_significant & (tests.gain > 0)).all():
        return SMALLER if is_smaller else REPRODUCED
    if is_smaller or (is_significant & (tests.gain < 0)).any():
        return NOT_REPRODUCED
    return INCONCLUSIVE


def _format_claim_marks(claim: Any, results: ExperimentResults) -> str:
    labels, corpora = results.labels, results.fits.corpus.unique()
    marks = DEVELOPED_MARK if any(labels.is_developed(c, claim.model) for c in corpora) else ""
    if any((corpus, claim.protocol) in labels.shared_pairs for corpus in corpora):
        marks += SHARED_MARK
    return marks


def _select_scores(claim: Any, results: ExperimentResults) -> pd.DataFrame:
    rows = results.summary
    is_named = rows.model.isin([claim.model, *claim.competitors.split()])
    return rows[is_named & (rows.protocol == claim.protocol) & (rows.selection == claim.selection)]


def _judge_scores(claim: Any, results: ExperimentResults) -> Verdict:
    published = read_csv(CONFIG_DIRECTORY / "published.csv")
    published = published.loc[
        published.figure == claim.figure, ["corpus", "model", "protocol", "war"]
    ]
    rows = _select_scores(claim, results).merge(published.rename(columns={"war": "published"}))
    if not len(rows):
        return _NO_DATA
    is_reached, gaps = rows.published <= rows.war_high, rows.war - rows.published
    extremes = dict.fromkeys(format_number(gap, is_signed=True) for gap in (gaps.min(), gaps.max()))
    evidence = (
        f"Our WAR minus theirs is {' to '.join(extremes)} points. Theirs is above our interval"
    )
    if is_reached.all():
        return REPRODUCED, f"{evidence} on no corpus."
    if not is_reached.any():
        return NOT_REPRODUCED, f"{evidence} on every corpus."
    corpora = rows.corpus[~is_reached].map(results.labels.corpus).unique()
    return PARTLY, f"{evidence} on {join_words(corpora)}."


def _judge_differences(claim: Any, results: ExperimentResults) -> Verdict:
    rows, competitors = results.compare_across_seeds(claim.model, "war"), claim.competitors.split()
    if len(rows):
        is_named = rows.model.isin(competitors) & (rows.protocol == claim.protocol)
        rows = rows[is_named & (rows.selection == claim.selection)].dropna(subset="p")
    if len(rows) < len(competitors):
        return _NO_DATA
    tests = pd.DataFrame({"name": rows.model.map(results.labels.model), "gain": -rows["mean"]})
    tests = tests.assign(low=-rows.mean_high, high=-rows.mean_low, p=rows.p_holm)
    published_gain = claim.gain_points
    if pd.notna(claim.gain_percent):
        scores = _select_scores(claim, results)
        published_gain = claim.gain_percent / 100 * scores.war[scores.model != claim.model].mean()
    evidence = f"Gain in points of WAR over {_format_tests(tests)}."
    if pd.notna(published_gain):
        evidence += f" The published gain is {format_number(published_gain)} points."
    return judge_gains(tests, published_gain), evidence


def _judge_variance(claim: Any, results: ExperimentResults) -> Verdict:
    rows = _select_scores(claim, results).dropna(subset="war_sd")
    own, others = (
        rows[mask].groupby("corpus").war_sd.mean()
        for mask in (rows.model == claim.model, rows.model != claim.model)
    )
    quantity = "The other models' standard deviation of WAR over seeds minus this model's"
    return _judge_mean_of_corpora((others - own).dropna().to_numpy(), quantity)


def _judge_separability(claim: Any, results: ExperimentResults) -> Verdict:
    if not results.interpretations:
        return _NO_DATA
    clips = results.interpreted_clips.dropna(subset=["arousal", "valence"])
    gains = [
        measure_separability(points, "arousal")["uar"]
        - measure_separability(points, "valence")["uar"]
        for _, points in clips.groupby("corpus")
    ]
    quantity = "The nearest-neighbor UAR of arousal minus that of valence"
    return _judge_mean_of_corpora(np.array(gains), quantity)


def _judge_mean_of_corpora(gains: np.ndarray, quantity: str) -> Verdict:
    if len(gains) < 2:
        return _NO_DATA
    tests = pd.DataFrame([compute_mean_test(gains)], columns=["gain", "low", "high", "p"])
    text = _format_tests(tests.assign(name=f"by a t test over {len(gains)} corpora"))
    return judge_gains(tests), f"{quantity}, in points, {text}."


def _judge_entropy(claim: Any, results: ExperimentResults) -> Verdict:
    if not results.interpretations or "whole" not in results.interpreted_clips:
        return _NO_DATA
    rows = compare_arousal_levels(results.interpreted_clips).query("frames == 'whole'")
    if not len(rows):
        return _NO_DATA
    tests = pd.DataFrame({"name": rows.corpus.map(results.labels.corpus), "gain": rows.difference})
    tests = tests.assign(low=rows.difference_low, high=rows.difference_high, p=rows.p_holm)
    return judge_gains(tests), f"High minus low arousal in bits, on {_format_tests(tests, 2)}."


def _format_tests(tests: pd.DataFrame, decimals: int = 1) -> str:
    return "; ".join(
        f"{test.name}: {format_number(test.gain, decimals, is_signed=True)} "
        f"{format_interval(test.low, test.high, decimals)}, {format_p_value(test.p, 'p')}"
        for test in tests.itertuples()
    )


_RULE_FUNCTIONS: dict[str, Callable[[Any, ExperimentResults], Verdict]] = {
    "scores": _judge_scores,
    "differences": _judge_differences,
    "variance": _judge_variance,
    "entropy": _judge_entropy,
    "separability": _judge_separability,
}
