"""Merge a user's entries with the built-in ones, and resolve `extends`."""

import reprlib
from pathlib import Path
from typing import Any

from serflow.config.model import TrainingConfig
from serflow.errors import UserError, format_unknown_name
from serflow.registry import ESTIMATORS

Entry = dict[str, Any]
_MANIFEST_KEYS = {"pool", "pattern", "columns", "audio_directory"}


def merge_values(base: Any, changes: Any) -> Any:
    """Merge mappings, unless their `kind` differs. Replace every other value."""
    if isinstance(base, dict) and changes is None:  # a heading with nothing under it
        return base
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    if "kind" in base and changes.get("kind", base["kind"]) != base["kind"]:
        return changes
    return base | {key: merge_values(base.get(key), value) for key, value in changes.items()}


class Section:
    """The built-in and the user's entries of one section of the config."""

    def __init__(self, name: str, built_in: dict[str, Entry], user_entries: Any) -> None:
        self.name, self._built_in = name, built_in
        self._user_entries = {
            str(key): _normalize_entry(entry, f"{name}.{key}")
            for key, entry in _require_mapping(user_entries, name).items()
        }
        self.parents: dict[str, str] = {}
        self.replaced_names = {
            key
            for key, entry in self._user_entries.items()
            if key in built_in and self._is_self_contained(key, entry)
        }

    def resolve_entries(self) -> dict[str, Entry]:
        return {name: self._resolve_entry([name]) for name in self._built_in | self._user_entries}

    def _is_self_contained(self, name: str, entry: Entry) -> bool:
        """Return whether an entry defines its own base or source, and so replaces a built-in."""
        if "extends" in entry:
            return str(entry["extends"]) != name
        if self.name == "corpora":
            path = Path(str(entry.get("path") or "")).expanduser()
            is_manifest = path.suffix.lower() not in ("", ".zip") and not path.is_dir()
            return is_manifest or bool(_MANIFEST_KEYS & {*entry})
        if self.name == "experiments":
            return "parts" in entry or {"corpora", "models"} <= {*entry}
        if self.name == "models":
            network = entry.get("network")
            if "features" not in entry or not isinstance(network, dict) or "kind" not in network:
                return False
            return not _takes_epochs(network) or "epochs" in (entry.get("training") or {})
        if self.name == "conditions":
            return True
        built_in_kind = self._resolve_built_in(name)["kind"]
        return entry.get("kind", built_in_kind) != built_in_kind

    def _resolve_built_in(self, name: str) -> Entry:
        entry = dict(self._built_in[name] or {})
        parent = entry.pop("extends", None)
        return _inherit_entry(self._resolve_built_in(parent), entry) if parent else entry

    def _resolve_entry(self, chain: list[str]) -> Entry:
        """Resolve the last name of `chain`, which lists the entries that extend it."""
        name = chain[-1]
        changes = dict(self._user_entries.get(name, {}))
        if name not in self._built_in or name in self.replaced_names:
            parent = changes.pop("extends", None)
            if parent is None:
                return changes
            return _inherit_entry(self._resolve_parent(chain, str(parent)), changes)
        changes.pop("extends", None)
        entry = dict(self._built_in[name] or {})
        parent = entry.pop("extends", None)
        if parent in self.replaced_names:  # the user's entry of that name is unrelated
            entry = self._resolve_built_in(name)
        elif parent:
            entry = _inherit_entry(self._resolve_parent(chain, parent), entry)
        return _merge_entries(entry, changes)

    def _resolve_parent(self, chain: list[str], parent: str) -> Entry:
        location = f"config: {self.name}.{chain[-1]}.extends"
        if parent not in (names := self._built_in | self._user_entries):
            raise UserError(f"{location}: {format_unknown_name('name', parent, names)}")
        if parent in chain:
            raise UserError(f"{location}: circular inheritance: {' -> '.join([*chain, parent])}")
        self.parents[chain[-1]] = parent
        return self._resolve_entry([*chain, parent])


def _inherit_entry(parent: Entry, changes: Entry) -> Entry:
    return _merge_entries({key: parent[key] for key in parent if key != "display_name"}, changes)


def _merge_entries(base: Entry, changes: Entry) -> Entry:
    """An estimator without epochs does not inherit the training of a network."""
    if _takes_epochs(base.get("network")) and not _takes_epochs(changes.get("network")):
        base = {key: base[key] for key in base if key != "training"}
    if "search" in changes:  # a grid is one value: merging would multiply the trials
        base = {key: base[key] for key in base if key != "search"}
    return merge_values(base, changes)


def _takes_epochs(network: Any) -> bool:
    """Return True also if `network` names no valid kind."""
    if not isinstance(network, dict) or network.get("kind") not in ESTIMATORS.kinds:
        return True
    return issubclass(ESTIMATORS.load(network["kind"]).training_type, TrainingConfig)


def _normalize_entry(entry: Any, location: str) -> Entry:
    entry = dict(_require_mapping(entry, location))
    if isinstance(entry.get("network"), dict) and "file" in entry["network"]:
        entry["network"] = {"kind": "own"} | entry["network"]
    return entry


def _require_mapping(value: Any, location: str) -> Entry:
    if value is not None and not isinstance(value, dict):
        actual = reprlib.repr(value)
        raise UserError(f"config: {location}: expected keys and values, found {actual}")
    return value or {}
