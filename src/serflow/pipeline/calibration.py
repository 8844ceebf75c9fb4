"""Calibrate the final models of an experiment from its records, and measure their errors."""

from dataclasses import replace

from serflow.config.corpus import TRANSFER_PREFIX
from serflow.evaluation.reliability import bin_confidences, compute_calibration_error
from serflow.registry import ESTIMATORS
from serflow.report.context import ReportContext
from serflow.storage.bundles import Bundle
from serflow.storage.records import BEST_ON_TEST, CLEAN
from serflow.storage.specs import Run
from serflow.training.calibration import calibrate_on_folds, rescale_predictions


def calibrate_final_model(context: ReportContext, run: Run, bundle: Bundle) -> Bundle:
    """Return `bundle` with a temperature from the protocol `speakers`, unless its fit set one.

    The predictions for other corpora only measure the error.
    """
    metadata, table = bundle.metadata, context.records.predictions
    table = table[(table.model == run.model) & (table.seed == run.seed)]
    table = table[table.selection != BEST_ON_TEST]
    if "condition" in table:
        table = table[table.condition == CLEAN]
    speakers = table[(table.corpus == run.corpus) & (table.protocol == "speakers")]
    temperature, calibrated_on = 1.0, metadata.calibrated_on
    if not calibrated_on and speakers.fold.nunique() > 1:
        model = metadata.spec.model
        is_balanced = ESTIMATORS.create_component(model.network).balances_classes(model.training)
        temperature, speakers = calibrate_on_folds(speakers, metadata.classes, is_balanced)
        calibrated_on = "held-out speakers of the training corpus"
    tests = {"unseen speakers": speakers} if len(speakers) else {}
    for corpus, rows in table[table.protocol == TRANSFER_PREFIX + run.corpus].groupby("corpus"):
        tests[context.corpora[corpus].display_name] = rescale_predictions(rows, temperature)
    errors = {
        name: compute_calibration_error(bin_confidences(rows)) for name, rows in tests.items()
    }
    changes = {"temperature": temperature, "calibrated_on": calibrated_on}
    metadata = metadata.model_copy(update=changes | {"calibration_errors": errors})
    return replace(bundle, metadata=metadata)
