import itertools
import zlib
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer
from typer.testing import CliRunner

from serflow.commands.index import index_corpus
from serflow.config.loading import load_config
from serflow.corpora.loading import CorpusLoader
from serflow.corpora.splitters import split_corpus

SAMPLE_RATE = 8000


class CorpusDirectory:
    """A working directory in which a test writes audio and manifests, and loads them."""

    def write_clip(self, name, seed=None, seconds=0.5, gain=1.0):
        """Write noise that is distinct for each name, unless `seed` is given."""
        rng = np.random.default_rng(zlib.crc32(str(name).encode()) if seed is None else seed)
        samples = gain * rng.uniform(-0.3, 0.3, round(seconds * SAMPLE_RATE))
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(name, samples, SAMPLE_RATE)
        return Path(name)

    def write_clips(self, directory="audio"):
        """Write 24 clips of 4 speakers and 3 emotions; return (name, emotion, speaker) tuples."""
        labels = itertools.product(["03", "08", "11", "13"], ["angry", "neutral", "sad"], range(2))
        clips = [(f"clip{n:02}.wav", label[1], label[0]) for n, label in enumerate(labels)]
        for name, _, _ in clips:
            self.write_clip(f"{directory}/{name}")
        return clips

    def write_manifest(self, header, rows, name="clips.csv"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
        return name

    def create_loader(self, **corpora):
        config = load_config({"data_dir": "data", "corpora": corpora})
        return CorpusLoader(config, Path("cache"), Path("synthetic"), thread_count=2)

    def load(self, path="clips.csv", **options):
        return self.create_loader(own={"path": str(path), **options}).load("own")

    def split(self, corpus, protocol, seed=0):
        """`protocol` is the name of a built-in protocol, or the config of another."""
        return split_corpus(corpus, "test_protocol", self.parse_protocol(protocol), seed)

    def parse_protocol(self, protocol):
        if isinstance(protocol, str):
            return load_config().protocols[protocol]
        return load_config({"protocols": {"own": protocol}}).protocols["own"]

    def run_index_command(self, *arguments):
        app = typer.Typer()
        app.command()(index_corpus)
        return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return CorpusDirectory()
