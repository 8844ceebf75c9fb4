"""nEMO. `EB0_anger_1.wav` is speaker, emotion and sentence."""

from typing import ClassVar

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@inproceedings{christop2024nemo,
  author = {Christop, Iwona},
  title = {{nEMO}: Dataset of Emotional Speech in {Polish}},
  booktitle = {LREC-COLING},
  year = {2024}
}"""


class NemoReader(TableReader):
    name = "nemo"
    display_name = "nEMO"
    speech = "acted speech of nine Polish speakers"
    terms = (
        "It is by Christop (2024), under CC BY-NC-SA 4.0: non-commercial use only. It is at "
        "https://github.com/amu-cai/nEMO."
    )
    citation = CITATION
    id_pattern = r"(?P<speaker>[A-Z]{2}\d)_(?P<emotion>[a-z]+)_\d+"
    emotion_codes: ClassVar[dict[str, str]] = {
        "anger": "angry",
        "happiness": "happy",
        "sadness": "sad",
        "surprised": "surprise",
    }
