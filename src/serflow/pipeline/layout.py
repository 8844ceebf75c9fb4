"""The paths under results/, relative to the working directory."""

import re
from pathlib import Path

from serflow.package_data import WORKFLOW_DIRECTORY
from serflow.storage.specs import Fit, Run

RESULTS = Path("results")
SYNTHETIC_DIRECTORY = RESULTS / "synthetic"
REFERENCE_DIRECTORY = RESULTS / "reference"
LOG_DIRECTORY = RESULTS / "logs"
CHECKPOINT_DIRECTORY = RESULTS / ".checkpoints"
INDEX_CACHE_DIRECTORY = RESULTS / ".indexes"

_RUN = "{corpus}/{model}/{protocol}/seed{seed}"
TEMPLATES = {
    "index": "results/corpora/{corpus}.csv",
    "features": "results/features/{corpus}/{features}.h5",
    "transfer_features": "results/features/{corpus}/as_{source}/{features}.h5",
    "folds": "results/folds/{corpus}/{protocol}/seed{seed}.csv",
    "fit": f"results/fits/{_RUN}/fold{{fold}}",
    "transfer": f"results/transfers/{_RUN}",
    "condition": f"results/conditions/{_RUN}/fold{{fold}}/{{condition}}",
    "interpretation": f"results/interpretations/{_RUN}",
    "experiment": "results/experiments/{experiment}",
}


def get_index_path(corpus: str) -> Path:
    return Path(TEMPLATES["index"].format(corpus=corpus))


def get_features_path(corpus: str, features: str, source: str = "", condition: str = "") -> Path:
    """`source` is the corpus of the model, if its clip length or sample rate applies."""
    template = TEMPLATES["transfer_features" if source else "features"]
    path = Path(template.format(corpus=corpus, features=features, source=source))
    return path.parent / f"under_{condition}" / path.name if condition else path


def list_feature_paths() -> list[Path]:
    return sorted((RESULTS / "features").rglob("[!.]*.h5"))


def get_folds_path(corpus: str, protocol: str, seed: int) -> Path:
    return Path(TEMPLATES["folds"].format(corpus=corpus, protocol=protocol, seed=seed))


def get_fit_directory(fit: Fit) -> Path:
    template = TEMPLATES["transfer" if fit.run.is_transfer else "fit"]
    return Path(template.format(**fit.run._asdict(), fold=fit.fold))


def get_condition_directory(fit: Fit, condition: str) -> Path:
    fields = {**fit.run._asdict(), "fold": fit.fold, "condition": condition}
    return Path(TEMPLATES["condition"].format(**fields))


def get_interpretation_directory(run: Run, root: Path = RESULTS) -> Path:
    return root / Path(TEMPLATES["interpretation"].format(**run._asdict())).relative_to(RESULTS)


def get_experiment_directory(name: str) -> Path:
    return Path(TEMPLATES["experiment"].format(experiment=name))


def find_reference_directory() -> Path:
    """Return the working directory's own reference, or else the one that is installed."""
    is_local = REFERENCE_DIRECTORY.exists()
    return REFERENCE_DIRECTORY if is_local else WORKFLOW_DIRECTORY / REFERENCE_DIRECTORY


def parse_result_path(path: str) -> tuple[str, dict[str, str]] | None:
    """Return the key in `TEMPLATES` and the fields of the artifact that `path` belongs to."""
    for kind, template in TEMPLATES.items():
        pattern = re.sub(r"\{(seed|fold)\}", r"(?P<\1>0|[1-9][0-9]*)", template)
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern)
        if match := re.fullmatch(f"{pattern}(/.+)?", path):
            return kind, match.groupdict()
    return None
