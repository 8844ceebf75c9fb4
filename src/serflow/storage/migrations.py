"""Read the specs of format 1, which fit records and model bundles contain."""

from typing import Any

_CLASSICAL_KINDS = "svm", "logistic"
_INVALID_VERSION = 0  # equals the version of no current spec


def migrate_fit_spec(spec: dict[str, Any]) -> dict[str, Any]:
    """Return a fit spec of format 1 as format 2 spells it.

    In format 1, a classical model could inherit a network's `training`. That had no effect,
    except that `selection: validation` withheld training clips, so such a fit is not current.
    """
    model = spec["model"]
    if model["network"]["kind"] not in _CLASSICAL_KINDS or "training" not in model:
        return spec
    if model["training"].get("selection") == "validation":
        spec = spec | {"version": _INVALID_VERSION}
    return spec | {"model": {key: model[key] for key in model if key != "training"}}
