"""EMO-DB. `03a01Fa.wav` is speaker 03, text a01, emotion F and take a."""

from pathlib import PurePath
from typing import ClassVar

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@inproceedings{burkhardt2005emodb,
  author = {Burkhardt, Felix and Paeschke, Astrid and Rolfes, Miriam and Sendlmeier, Walter F.
    and Weiss, Benjamin},
  title = {A Database of {German} Emotional Speech},
  booktitle = {Interspeech},
  pages = {1517--1520},
  year = {2005}
}"""


class EmoDbReader(TableReader):
    name = "emodb"
    display_name = "EMO-DB"
    speech = "acted speech of ten German actors"
    terms = "It is by Burkhardt, Paeschke, Rolfes, Sendlmeier and Weiss (2005), under CC BY 4.0."
    citation = CITATION
    id_pattern = r"(?P<speaker>\d\d)[ab]\d\d(?P<emotion>[A-Z])[a-z]"
    emotion_codes: ClassVar[dict[str, str]] = {
        "W": "angry",
        "L": "boredom",
        "E": "disgust",
        "A": "fear",
        "F": "happy",
        "T": "sad",
        "N": "neutral",
    }

    def identify_file(self, path: PurePath) -> str:
        # Version 2.0 has laryngograph signals under the same names as the speech.
        return "" if path.parent.name.lower() == "laryngo" else path.stem
