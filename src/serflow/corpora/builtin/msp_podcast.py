"""MSP-Podcast: `Audios/*.wav` beside `Labels/labels_consensus.csv`."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from serflow.config.corpus import CorpusConfig
from serflow.corpora.manifest import ManifestReader
from serflow.corpora.reader import CorpusReader, Listing
from serflow.errors import UserError

CITATION = r"""@article{lotfian2019msppodcast,
  author = {Lotfian, Reza and Busso, Carlos},
  title = {Building Naturalistic Emotionally Balanced Speech Corpus by Retrieving Emotional
    Speech from Existing Podcast Recordings},
  journal = {IEEE Transactions on Affective Computing},
  volume = {10},
  number = {4},
  pages = {471--483},
  year = {2019}
}"""
_LABEL_FILE = "Labels/labels_consensus.csv"
_EMOTION_CODES = {
    "A": "angry",
    "C": "contempt",
    "D": "disgust",
    "F": "fear",
    "H": "happy",
    "N": "neutral",
    "O": "other",
    "S": "sad",
    "U": "surprise",
}
_NO_AGREEMENT = "X"


class MspPodcastReader(CorpusReader):
    display_name = "MSP-Podcast"
    speech = "spontaneous English speech from podcasts"
    terms = "It is by Lotfian and Busso (2019). Their laboratory provides it by signed agreement."
    citation = CITATION
    label_map: ClassVar[Mapping[str, str | None]] = {"other": None}
    excludes_conflicts = True

    def list_clips(self, source: Path) -> Listing:
        if not (label_path := _find_label_file(source)):
            raise UserError(f"{source}: expected a directory with {_LABEL_FILE}, found none")
        config = CorpusConfig(audio_directory=label_path.parents[1] / "Audios")
        listing = ManifestReader(config).list_clips(label_path)
        clips, listing.clips = listing.clips, []
        for clip in clips:
            if clip.emotion in _EMOTION_CODES:
                listing.clips.append(clip._replace(emotion=_EMOTION_CODES[clip.emotion]))
            elif clip.emotion == _NO_AGREEMENT:
                listing.excluded[clip.id] = "no agreement between the annotators"
            else:
                expected = f"expected an EmoClass of {', '.join(_EMOTION_CODES)} or {_NO_AGREEMENT}"
                listing.problems.append(f"{clip.id}: {expected}, found {clip.emotion!r}")
        return listing

    def count_recognized_files(self, source: Path, paths: list[Path]) -> int:
        return len(paths) if _find_label_file(source) else 0


def _find_label_file(source: Path) -> Path | None:
    return next(iter([*source.glob(_LABEL_FILE), *sorted(source.glob(f"*/{_LABEL_FILE}"))]), None)
