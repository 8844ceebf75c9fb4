"""One HDF5 file per corpus and feature set. Rows are keyed by the clips' content."""

import itertools
import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd

from serflow.corpora.clips import map_clips
from serflow.errors import UserError
from serflow.features.base import FeatureExtractor
from serflow.registry import FEATURE_EXTRACTORS
from serflow.storage.atomic import write_atomically
from serflow.storage.digests import to_canonical_json
from serflow.storage.provenance import ExtractionCost
from serflow.storage.specs import FeaturesSpec

Degradation = Callable[[np.ndarray, int], tuple[np.ndarray, int]]


class StoredFeatures(NamedTuple):
    features: np.ndarray
    """Of shape (clips, frames, coefficients)."""
    cost: ExtractionCost
    resolved_settings: dict[str, Any]


def write_features(
    path: Path,
    index: pd.DataFrame,
    spec: FeaturesSpec,
    *,
    reusable_paths: Iterable[Path] = (),
    thread_count: int = 1,
    use_gpu: bool = False,
    degrade: Degradation | None = None,
) -> None:
    """Extract the features of the clips in `index`, and store them at `path`.

    Parameters
    ----------
    reusable_paths
        Other feature files. A clip that one of them has under the same settings is copied.
    degrade
        Applied to each clip's (samples, sample_rate) first, as `spec.condition` describes.
    """
    extractor = FEATURE_EXTRACTORS.create_component(spec.settings)
    extractor.load_resources(use_gpu)
    attributes = {
        "digest": spec.compute_extractor_digest(),
        "resolved_settings": to_canonical_json(extractor.get_resolved_settings()),
    }
    keys, start_time, reused_seconds = _get_clip_keys(index), time.process_time(), 0.0
    # Through a Python file, a full disk raises an ordinary OSError.
    with write_atomically(path) as partial_path, ExitStack() as stack:
        store = stack.enter_context(h5py.File(stack.enter_context(partial_path.open("r+b")), "w"))
        missing_rows = set(range(len(index)))
        for other_path in reusable_paths:
            other = _open_if_matching(other_path, attributes, stack)
            stored_rows = _map_keys_to_rows(other) if other and missing_rows else {}
            for row in [row for row in sorted(missing_rows) if keys[row] in stored_rows]:
                assert other
                _write_row(store, index, row, other["features"][stored_rows[keys[row]]])
                reused_seconds += other.attrs["cpu_seconds"] / len(other["ids"])
                missing_rows.remove(row)
        rows = sorted(missing_rows)
        clips = index.iloc[rows].reset_index(drop=True)
        for clip_index, features in _extract_clips(extractor, clips, spec, thread_count, degrade):
            _write_row(store, index, rows[clip_index], features)
        for name, values in {"ids": index.id.tolist(), "keys": keys}.items():
            store.create_dataset(name, data=values, dtype=h5py.string_dtype())
        settings = spec.to_dict()
        for name, value in (settings.pop("settings") | settings | attributes).items():
            store.attrs[name] = to_canonical_json(value) if isinstance(value, dict) else value
        store.attrs["cpu_seconds"] = round(time.process_time() - start_time + reused_seconds, 2)
        store.attrs["parameters"] = extractor.parameter_count


def has_features(path: Path, index: pd.DataFrame, spec: FeaturesSpec) -> bool:
    """Return whether `path` is intact, matches `spec`, and has every clip of `index`."""
    with ExitStack() as stack:
        store = _open_if_matching(path, {"digest": spec.compute_extractor_digest()}, stack)
        if not store:
            return False
        stored = zip(store["ids"].asstr()[:], store["keys"].asstr()[:], strict=True)
        return {*zip(index.id, _get_clip_keys(index), strict=True)} <= {*stored}


def read_features(path: Path, index: pd.DataFrame, spec: FeaturesSpec) -> StoredFeatures:
    """Read the features of the clips in `index`, in that order."""
    if not has_features(path, index, spec):
        raise UserError(f"{path}: its settings or audio differ from this job's; run again")
    with h5py.File(path, locking=False) as store:
        stored_rows, dataset = _map_keys_to_rows(store), store["features"]
        rows = np.array([stored_rows[key] for key in _get_clip_keys(index)])
        features = np.empty((len(rows), *dataset.shape[1:]), np.float32)
        for part in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows) != 1) + 1):
            dataset.read_direct(
                features, np.s_[rows[part[0]] : rows[part[-1]] + 1], np.s_[part[0] : part[-1] + 1]
            )
        cost = ExtractionCost(**{key: store.attrs[key] for key in ExtractionCost.model_fields})
        return StoredFeatures(features, cost, json.loads(store.attrs["resolved_settings"]))


def _extract_clips(
    extractor: FeatureExtractor[Any],
    index: pd.DataFrame,
    spec: FeaturesSpec,
    thread_count: int,
    degrade: Degradation | None,
) -> Iterator[tuple[int, np.ndarray]]:
    def preprocess_clip(samples: np.ndarray, sample_rate: int) -> np.ndarray:
        if degrade:
            samples, sample_rate = degrade(samples, sample_rate)
        return extractor.preprocess_clip(samples, sample_rate, spec.max_sample_rate)

    def extract_clip(samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return extractor.extract_features(preprocess_clip(samples, sample_rate), spec.clip_seconds)

    if not len(index):
        return
    if extractor.batch_size == 1:
        yield from map_clips(extract_clip, index, thread_count if extractor.is_thread_safe else 1)
        return
    clips = map_clips(preprocess_clip, index, thread_count)
    while batch := dict(itertools.islice(clips, extractor.batch_size)):
        features = extractor.extract_batch(list(batch.values()), spec.clip_seconds)
        yield from zip(batch, features, strict=True)


def _write_row(store: h5py.File, index: pd.DataFrame, row: int, features: np.ndarray) -> None:
    if "features" not in store:
        store.create_dataset("features", (len(index), *features.shape), np.float32)
    dataset = store["features"]
    if features.shape != dataset.shape[1:]:
        expected = f"expected features of shape {dataset.shape[1:]}"
        raise UserError(f"{index.id.iloc[row]}: {expected}, found {features.shape}")
    if not np.isfinite(features).all():
        raise UserError(f"{index.id.iloc[row]}: the features contain NaN or infinity")
    dataset[row] = features


def _open_if_matching(path: Path, attributes: dict[str, str], stack: ExitStack) -> Any:
    """Return the open file if it has these attributes, and None if not or if it is damaged."""
    try:
        store = stack.enter_context(h5py.File(path, locking=False))
        return store if all(store.attrs[key] == attributes[key] for key in attributes) else None
    except (OSError, KeyError):
        return None


def _map_keys_to_rows(store: h5py.File) -> dict[str, int]:
    return {key: row for row, key in enumerate(store["keys"].asstr()[:])}


def _get_clip_keys(index: pd.DataFrame) -> list[str]:
    return [f"{audio}@{rate}" for audio, rate in zip(index.audio, index.rate, strict=True)]
