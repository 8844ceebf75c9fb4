"""The digests of a model's Python files, which planning records and jobs verify."""

from serflow.config.model import ModelConfig
from serflow.registry import ESTIMATORS
from serflow.storage.digests import compute_module_digest
from serflow.user_code import find_local_imports


def compute_code_digests(model: ModelConfig) -> dict[str, str]:
    """Return the digests of the user's code that `FitSpec.code` does not cover."""
    digests, path = {}, ESTIMATORS.create_component(model.network).user_file
    if path and find_local_imports(path):
        digests["network"] = compute_module_digest(path)
    if model.network_training and model.network_training.loss:
        digests["loss"] = compute_module_digest(model.network_training.loss.file)
    return digests
