"""The display names of a config's identifiers, and the marks that qualify a score."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from serflow.config.corpus import TRANSFER_PREFIX
from serflow.report.context import ReportContext
from serflow.storage.records import BEST_ON_TEST, CLEAN

METRIC_LABELS = {"war": "WAR", "uar": "UAR", "macro_f1": "Macro F1", "auc": "AUC"}
SELECTION_LABELS = {
    "last": "last",
    "validation": "best on validation",
    BEST_ON_TEST: "best on test",
}
DEVELOPED_MARK, SHARED_MARK = "†", "‡"
_MARK_NOTES = {
    DEVELOPED_MARK: "Settings were developed on this corpus.",
    SHARED_MARK: "Test speakers also occur in training.",
}
_SETTING_LABELS = {
    "network.levels": "gating levels per block",
    "network.sub_blocks": "sub-blocks per level",
    "network.c": "C",
    "network.attention": "attention width",
    "training.muon_rate": "Muon learning rate",
}


class Labels:
    """Display names. Each attribute maps the values of the column of the same name.

    A transductive model's name says so, and a protocol's name has `SHARED_MARK` if the audit
    found shared speakers on all corpora.
    """

    def __init__(self, context: ReportContext, model_names: Mapping[str, str] = {}) -> None:
        config, fits, audits = context.config, context.records.fits, context.audits
        self._config = config
        self.corpus = _disambiguate_names({k: v.display_name for k, v in context.corpora.items()})
        self.model = _disambiguate_names(
            {k: model_names.get(k, config.models[k].display_name) for k in fits.model.unique()}
        )
        self.transductive_models = {k for k in self.model if config.models[k].speaker_normalization}
        self.model |= {k: f"{self.model[k]} (transductive)" for k in self.transductive_models}
        conditions = config.conditions
        self.condition = {CLEAN: "Clean"} | {k: v.display_name or k for k, v in conditions.items()}

        pairs = {*zip(fits.corpus, fits.protocol, strict=True)}
        shared = audits[audits.shared_speakers > 0] if len(audits) else fits.iloc[:0]
        self.shared_pairs = {*zip(shared.corpus, shared.protocol, strict=True)}
        unmarked = {protocol for _, protocol in pairs - self.shared_pairs}
        self.protocol = _disambiguate_names({k: self._format_protocol(k) for _, k in pairs})
        self.protocol |= {k: v + SHARED_MARK for k, v in self.protocol.items() if k not in unmarked}

    def _format_protocol(self, name: str) -> str:
        if not name.startswith(TRANSFER_PREFIX):
            return self._config.protocols[name].display_name
        source = name.removeprefix(TRANSFER_PREFIX)
        return f"Trained on {self.corpus.get(source, source)}"

    def is_developed(self, corpus: str, model: str) -> bool:
        return corpus in self._config.developed_on.get(model, [])

    def format_marks(
        self, corpus: str, model: str, protocol: str, with_protocol: bool = False
    ) -> str:
        """Return a score's marks; by default without the one that its protocol's name has."""
        marks = DEVELOPED_MARK if self.is_developed(corpus, model) else ""
        is_in_name = SHARED_MARK in self.protocol[protocol] and not with_protocol
        if (corpus, protocol) in self.shared_pairs and not is_in_name:
            marks += SHARED_MARK
        return marks

    def list_marks(self, rows: pd.DataFrame) -> list[str]:
        return list(map(self.format_marks, rows.corpus, rows.model, rows.protocol))

    def format_model(self, model: str, protocol: str) -> str:
        return f"{self.model[model]} ({self.protocol[protocol]})"

    def format_run(self, corpus: str, model: str, protocol: str) -> str:
        """Return a panel's title."""
        marks = self.format_marks(corpus, model, protocol)
        return f"{self.model[model]} on {self.corpus[corpus]}{marks}, {self.protocol[protocol]}"

    def format_keys(self, rows: pd.DataFrame, *columns: str) -> dict[str, list[str]]:
        """Return the display names of `columns` by heading, for `build_table`.

        `selection` becomes a column only where `best_on_test` makes it differ within a model.
        """
        keys = {}
        for column in columns:
            if column != "selection":
                names = getattr(self, column)
                keys[column.capitalize()] = [names.get(name, name) for name in rows[column]]
            elif (rows.selection == BEST_ON_TEST).any():
                keys["Epoch"] = [SELECTION_LABELS[name] for name in rows.selection]
        return keys


def format_mark_notes(text: str) -> str:
    """Return the explanation of each mark that occurs in `text`."""
    return " ".join(mark + note for mark, note in _MARK_NOTES.items() if mark in text)


def format_setting(key: str) -> str:
    """Return the words for a dotted key of a model's config."""
    return _SETTING_LABELS.get(key) or key.rpartition(".")[2].replace("_", " ")


def format_setting_value(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{format_setting(k)} {format_setting_value(v)}" for k, v in value.items())
        return ", ".join(pairs)
    if isinstance(value, list):
        return "/".join(map(format_setting_value, value))
    if value is None or isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else str(value)


def join_words(words: Iterable[str], conjunction: str = "and") -> str:
    """Return "a, b and c"."""
    *initial, last = words
    return f"{', '.join(initial)} {conjunction} {last}" if initial else last


def capitalize_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def _disambiguate_names(names: dict[str, str]) -> dict[str, str]:
    names = {key: name or key for key, name in names.items()}
    counts = Counter(names.values())
    return {key: name if counts[name] == 1 else f"{name} ({key})" for key, name in names.items()}
