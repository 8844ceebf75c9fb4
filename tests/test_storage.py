import csv

import pandas as pd
import pytest

from serflow.storage import read_csv, write_csv
from serflow.storage.atomic import remove_partial_files, write_atomically


def test_text_survives_and_no_cell_is_a_formula(tmp_path):
    labels = ["=1+1", "@x", "+a", "-2+3", "'quoted", "NA", "null", "007", "-1", "怒り", 'a,"b"', ""]
    write_csv(tmp_path / "t.csv", pd.DataFrame({"emotion": labels, "=x": -1.5}))
    assert read_csv(tmp_path / "t.csv").to_dict("list") == {"emotion": labels, "=x": [-1.5] * 12}
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert [header[1], *(row[0] for row in rows[:4])] == ["'=x", "'=1+1", "'@x", "'+a", "'-2+3"]


def test_a_failed_write_leaves_only_the_old_file(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), write_atomically(path) as partial_path:
        partial_path.write_text("half")
        raise OSError("full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_only_abandoned_partial_files_are_removed(tmp_path):
    for name in (".123.partial.a.h5", ".notes"):
        (tmp_path / name).touch()
    with write_atomically(tmp_path / "b.h5") as partial_path:
        remove_partial_files(tmp_path)
        assert {*tmp_path.iterdir()} == {tmp_path / ".notes", partial_path}
