import shutil

import pytest

from serflow.corpora.builtin.synthetic import generate_corpus


@pytest.fixture(scope="session")
def generated_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("generated")
    generate_corpus(directory / "clips.csv", take_count=2)
    return directory


@pytest.fixture
def manifest(tmp_path, generated_directory):
    """40 synthetic clips: 4 speakers × 5 emotions × 2 takes."""
    return shutil.copytree(generated_directory, tmp_path / "calls") / "clips.csv"
