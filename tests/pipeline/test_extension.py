"""The components in docs/architecture.md, added to a copy of the package as that page says."""

import os
import re
import shutil

from helpers import ROOT, run_mine, write_config
from pipeline_helpers import read_report_table

PAGE = (ROOT / "docs/architecture.md").read_text()


def test_a_feature_kind_a_protocol_and_a_report_item_each_take_one_file(tmp_path, manifest):
    for name in ("src", "config", "workflow", "profiles"):
        shutil.copytree(ROOT / name, tmp_path / "copy" / name)
    shutil.copy(ROOT / "Snakefile", tmp_path / "copy")
    registry_path = tmp_path / "copy/src/serflow/registry.py"
    examples = re.findall(r"(?s)```python\n# (\S+\.py); in (\w+): (.*?)\n(.*?)```", PAGE)
    assert len(examples) == 3
    for path, registry, line, code in examples:
        (tmp_path / "copy" / path).write_text(code)
        text = re.sub(
            rf"(?s)(\n{registry}\b.*?\{{)", rf"\1{line},", registry_path.read_text(), count=1
        )
        registry_path.write_text(text)
    sections = {
        "features": {"loudness": {"kind": "loudness", "segment_count": 3}},
        "protocols": {"longest": {"kind": "longest"}},
    }
    models = {"svm": {"extends": "mfez_svm", "features": "loudness"}}
    write_config(
        tmp_path, manifest, models, sections, protocols=["longest"], show=["errors_by_model"]
    )
    run_mine(tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "copy/src")})
    predictions = read_report_table(tmp_path, "predictions")
    assert len(predictions) == 10
    error_count = (predictions.emotion != predictions.predicted).sum()
    assert [*read_report_table(tmp_path, "tables/errors_by_model").errors] == [error_count]
    assert (
        "the loudness of 3 segments"
        in (tmp_path / "results/experiments/mine/report.html").read_text()
    )
