"""A network whose job meets the fault that the file `faults` lists next, after one finished fit."""

import os
import time
from pathlib import Path

import keras

from serflow.training import fitting

if not hasattr(fitting, "train_without_faults"):
    fitting.train_without_faults, started_names = fitting.train_alone, []

    def train_with_faults(trainer, augmenter, features, progress, report_progress):
        started_names.append(progress.task.name)
        fault, *others = Path("faults").read_text().split() or [""]
        if len(started_names) == 2 and fault:
            report_progress([progress])
            Path("faults").write_text(" ".join(others))
            Path(fault).write_text(os.environ["SLURM_JOB_ID"])
            if fault == "raise":
                raise RuntimeError("an injected fault")
            time.sleep(600)
        return fitting.train_without_faults(trainer, augmenter, features, progress, report_progress)

    fitting.train_alone = train_with_faults


def build(shape, class_count):
    layers = [keras.layers.GlobalAveragePooling1D(), keras.layers.Dense(class_count)]
    return keras.Sequential([keras.Input(shape), *layers])
