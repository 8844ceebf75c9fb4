"""The corpora's sizes and classes: GM-TCNet's Tables 1 and 2, and S-ResTCN's Table 2."""

from collections.abc import Iterator

import pandas as pd

from serflow.package_data import CONFIG_DIRECTORY
from serflow.report.items.base import ReportItem, ReportItemBuilder
from serflow.report.labels import capitalize_first
from serflow.report.results import ExperimentResults
from serflow.report.tables import MISSING, build_table, format_numbers, pivot_table
from serflow.storage.tables import read_csv


class CorporaBuilder(ReportItemBuilder):
    requires_predictions = False

    def build_items(self, results: ExperimentResults) -> Iterator[ReportItem]:
        corpora = [results.context.corpora[name] for name in results.fits.corpus.unique()]
        languages = read_csv(CONFIG_DIRECTORY / "languages.csv").set_index("corpus").language
        rows, counts = [], []
        for corpus in corpora:
            config, index = results.config.corpora[corpus.name], corpus.index
            language = languages.get(config.layout or corpus.name) if corpus.citation else None
            key = {"corpus": corpus.name, "language": language or MISSING}
            rates = [f"{rate / 1000:g}" for rate in sorted(index.rate.unique())]
            sizes = {"speakers": len(corpus.speakers), "clips": len(index)}
            sizes["minutes"] = index.duration.sum() / 60
            emotions = ", ".join(map(capitalize_first, corpus.classes))
            rows.append(key | sizes | {"emotions": emotions, "kilohertz": ", ".join(rates)})
            class_sizes = index.groupby("emotion").size().items()
            counts += [key | {"emotion": name, "clips": size} for name, size in class_sizes]
        yield _build_overview_item(pd.DataFrame(rows), results)
        yield from _build_class_items(pd.DataFrame(counts), results)


def _format_keys(rows: pd.DataFrame, results: ExperimentResults) -> dict[str, list[str]]:
    has_language = (rows.language != MISSING).any()
    keys = results.labels.format_keys(rows, "corpus")
    return keys | {"Language": list(rows.language)} if has_language else keys


def _build_overview_item(rows: pd.DataFrame, results: ExperimentResults) -> ReportItem:
    values = {
        name.capitalize(): format_numbers(rows[name], 0)
        for name in ("speakers", "clips", "minutes")
    }
    texts = {"Emotions": list(rows.emotions), "Sample rate (kHz)": list(rows.kilohertz)}
    table = build_table(rows, _format_keys(rows, results), values | texts)
    return ReportItem("corpora", "The corpora, as measured from their indexes.", table)


def _build_class_items(rows: pd.DataFrame, results: ExperimentResults) -> Iterator[ReportItem]:
    keys, headings = results.labels.format_keys(rows, "corpus"), rows.emotion.map(capitalize_first)
    table = pivot_table(rows, keys, list(headings), format_numbers(rows.clips, 0))
    table.columns[1:] = sorted(table.columns[1:])
    yield ReportItem("class_counts", "The number of clips of each emotion.", table)

    class_counts = rows.groupby("corpus").emotion.transform("size")
    keys = _format_keys(rows, results) | {"Classes": [str(count) for count in class_counts]}
    keys["Emotion"] = list(headings)
    table = build_table(rows, keys, {"Clips": format_numbers(rows.clips, 0)})
    yield ReportItem(
        "class_list", "The emotions of each corpus, and their numbers of clips.", table
    )
