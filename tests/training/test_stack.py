import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers import ROOT, run_command


@pytest.mark.skipif(not find_spec("jax"), reason="JAX is not installed")
def test_stacked_training_equals_single_fits():
    """Keras has one backend per process."""
    command = sys.executable, "-m", "pytest", Path(__file__).with_name("jax_cases.py")
    result = run_command(*command, cwd=ROOT, env=os.environ | {"KERAS_BACKEND": "jax"})
    assert "4 passed" in result.stdout
