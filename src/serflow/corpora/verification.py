"""Compare a copy of a built-in corpus with its verification table."""

from collections.abc import Collection

import pandas as pd

from serflow.errors import format_truncated_list

DURATION_TOLERANCE = 0.01  # seconds by which resampling may change a clip's duration


def find_integrity_errors(
    table: pd.DataFrame, display_name: str, listed_ids: Collection[str], index: pd.DataFrame
) -> list[str]:
    """Name the clips that are not in `listed_ids`, and those of `index` with another duration."""
    expected = table[table.defect == ""].set_index("id").duration
    differences = (index.set_index("id").duration - expected).abs()
    findings = {
        "missing": sorted({*expected.index} - {*listed_ids}),
        "cut or padded": sorted(differences.index[differences > DURATION_TOLERANCE]),
    }
    return [
        f"{len(ids)} of {display_name}'s {len(expected)} clips {finding}: "
        f"{format_truncated_list(ids)}"
        for finding, ids in findings.items()
        if ids
    ]


def describe_alteration(table: pd.DataFrame, display_name: str, index: pd.DataFrame) -> str:
    """Return a sentence if the samples of some clips are not the original ones, and else ""."""
    if not (altered_count := (~index.audio.isin(table.audio)).sum()):
        return ""
    return (
        f"This copy of {display_name} is altered: the samples of {altered_count} of its "
        f"{len(index)} clips differ from the original's, as after resampling or re-encoding."
    )
