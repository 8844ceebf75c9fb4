"""SAVEE. Files are `DC/a01.wav` or `DC_a01.wav`: speaker, emotion and sentence."""

from pathlib import PurePath
from typing import ClassVar

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@inproceedings{haq2009savee,
  author = {Haq, Sanaul and Jackson, Philip J. B.},
  title = {Speaker-Dependent Audio-Visual Emotion Recognition},
  booktitle = {International Conference on Auditory-Visual Speech Processing},
  pages = {53--58},
  year = {2009}
}"""


class SaveeReader(TableReader):
    name = "savee"
    display_name = "SAVEE"
    speech = "acted speech of four British men"
    terms = (
        "Register at https://cvssp.org/savee/Register.html to get AudioData.zip (research only)."
    )
    citation = CITATION
    id_pattern = r"(?P<speaker>[A-Z]{2})_(?P<emotion>[a-z]+)\d\d"
    emotion_codes: ClassVar[dict[str, str]] = {
        "a": "angry",
        "d": "disgust",
        "f": "fear",
        "h": "happy",
        "n": "neutral",
        "sa": "sad",
        "su": "surprise",
    }

    def identify_file(self, path: PurePath) -> str:
        return path.stem if "_" in path.stem else f"{path.parent.name}_{path.stem}"
