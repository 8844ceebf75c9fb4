"""EMOVO. `dis-f1-b1.wav` is emotion, speaker and sentence."""

from typing import ClassVar

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@inproceedings{costantini2014emovo,
  author = {Costantini, Giovanni and Iaderola, Iacopo and Paoloni, Andrea and Todisco,
    Massimiliano},
  title = {{EMOVO} Corpus: An {Italian} Emotional Speech Database},
  booktitle = {LREC},
  pages = {3501--3504},
  year = {2014}
}"""


class EmovoReader(TableReader):
    name = "emovo"
    display_name = "EMOVO"
    speech = "acted speech of six Italian actors"
    terms = (
        "It is by Costantini, Iaderola, Paoloni and Todisco (2014). Ask Fondazione Ugo Bordoni "
        "for a copy and its terms."
    )
    citation = CITATION
    id_pattern = r"(?P<emotion>[a-z]{3})-(?P<speaker>[fm]\d)-[a-z]\d"
    emotion_codes: ClassVar[dict[str, str]] = {
        "dis": "disgust",
        "gio": "happy",
        "neu": "neutral",
        "pau": "fear",
        "rab": "angry",
        "sor": "surprise",
        "tri": "sad",
    }
