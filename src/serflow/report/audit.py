"""The leakage audit: what the partitions share, as measured from the folds."""

from collections.abc import Iterator

import pandas as pd

from serflow.config.corpus import TRANSFER_PREFIX
from serflow.errors import format_truncated_list
from serflow.report.context import ReportContext
from serflow.report.items.base import ReportItem
from serflow.report.labels import Labels, join_words
from serflow.report.tables import build_table, format_numbers

_COUNT_HEADINGS = {
    "shared_speakers": "Shared speakers",
    "test_clips_with_shared_speaker": "Test clips of shared speakers",
    "shared_copies": "Shared copies",
    "shared_recordings": "Shared recordings",
    "excluded_clips": "Clips excluded by the protocol",
    "clips_without_speaker": "Clips without a speaker",
}


def build_audit_items(context: ReportContext, labels: Labels) -> Iterator[ReportItem]:
    """Yield the table of the folds' counts, and that of the clips that the corpora omit."""
    audits = context.audits
    if len(audits):
        audits = audits[(audits.test_clips > 0) & audits.protocol.isin(labels.protocol)]
    if len(audits):
        yield _build_fold_item(audits, labels)
    excluded = [corpus.excluded.assign(corpus=name) for name, corpus in context.corpora.items()]
    if len(clips := pd.concat(excluded)[["corpus", "id", "reason"]]):
        groups = clips.groupby(["corpus", "reason"], sort=False, as_index=False)
        rows = groups.agg(
            clips=("id", "size"), ids=("id", lambda x: format_truncated_list([*x], 3))
        )
        keys = {"Reason": list(rows.reason)} | labels.format_keys(rows, "corpus")
        values = {"Count": format_numbers(rows.clips, 0), "Clips": list(rows.ids)}
        caption = "Clips and files that were left out of the corpora. The CSV file lists them all."
        yield ReportItem("excluded", caption, build_table(clips, keys, values))


def _build_fold_item(audits: pd.DataFrame, labels: Labels) -> ReportItem:
    rows = audits.groupby(["protocol", "corpus"], sort=False, as_index=False).max()
    rows = rows.assign(is_transfer=rows.protocol.str.startswith(TRANSFER_PREFIX))
    rows = rows.sort_values(["is_transfer", "protocol"], kind="stable")
    headings = {name: text for name, text in _COUNT_HEADINGS.items() if rows[name].any()}
    caption = (
        "What the test partitions share with training, measured from the folds (the maximum over "
        "seeds). A copy is the same audio at any gain, sample rate or encoding; a recording is a "
        "file with several segments."
    )
    if absent := [text.lower() for name, text in _COUNT_HEADINGS.items() if name not in headings]:
        caption += f" There are no {join_words(absent, 'or')}."
    if "clips_without_speaker" in headings:
        caption += " Clips without a speaker may share speakers that this audit cannot count."
    headings = {"test_clips": "Test clips"} | headings
    values = {heading: format_numbers(rows[name], 0) for name, heading in headings.items()}
    keys = labels.format_keys(rows, "protocol", "corpus")
    return ReportItem("audit", caption, build_table(audits, keys, values))
