"""CREMA-D. `1001_DFA_ANG_XX.wav` is actor, sentence, emotion and intensity."""

from itertools import pairwise
from pathlib import PurePath
from typing import ClassVar

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@article{cao2014cremad,
  author = {Cao, Houwei and Cooper, David G. and Keutmann, Michael K. and Gur, Ruben C. and
    Nenkova, Ani and Verma, Ragini},
  title = {{CREMA-D}: Crowd-Sourced Emotional Multimodal Actors Dataset},
  journal = {IEEE Transactions on Affective Computing},
  volume = {5},
  number = {4},
  pages = {377--390},
  year = {2014}
}"""


class CremaDReader(TableReader):
    name = "cremad"
    display_name = "CREMA-D"
    speech = "acted English speech of 91 actors"
    terms = (
        "It is by Cao, Cooper, Keutmann, Gur, Nenkova and Verma (2014), under ODbL 1.0. Its "
        "authors ask users to fill in the form at "
        "https://github.com/CheyneyComputerScience/CREMA-D."
    )
    citation = CITATION
    id_pattern = r"(?P<speaker>\d{4})_[A-Z]{3}_(?P<emotion>[A-Z]{3})_[A-Z]{2}"
    emotion_codes: ClassVar[dict[str, str]] = {
        "ANG": "angry",
        "DIS": "disgust",
        "FEA": "fear",
        "HAP": "happy",
        "NEU": "neutral",
        "SAD": "sad",
    }
    # EMO-SUPERB's test speakers.
    speaker_folds = tuple(
        tuple(map(str, range(start, stop)))
        for start, stop in pairwise((1001, 1019, 1037, 1055, 1073, 1092))
    )

    def identify_file(self, path: PurePath) -> str:
        return "1040_ITH_SAD_XX" if path.stem == "1040_ITH_SAD_X" else path.stem
