"""RAVDESS. A name is modality, channel, emotion, intensity, statement, repetition and actor."""

from typing import ClassVar

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@article{livingstone2018ravdess,
  author = {Livingstone, Steven R. and Russo, Frank A.},
  title = {The {Ryerson} Audio-Visual Database of Emotional Speech and Song ({RAVDESS}): A
    Dynamic, Multimodal Set of Facial and Vocal Expressions in {North American English}},
  journal = {PLOS ONE},
  volume = {13},
  number = {5},
  pages = {e0196391},
  year = {2018}
}"""


class RavdessReader(TableReader):
    name = "ravdess"
    display_name = "RAVDESS"
    speech = "acted speech of 24 North American actors"
    terms = "It is by Livingstone and Russo (2018), under CC BY-NC-SA 4.0: non-commercial use only."
    citation = CITATION
    id_pattern = r"03-01-(?P<emotion>\d\d)-\d\d-\d\d-\d\d-(?P<speaker>\d\d)"
    emotion_codes: ClassVar[dict[str, str]] = {
        "01": "neutral",
        "02": "calm",
        "03": "happy",
        "04": "sad",
        "05": "angry",
        "06": "fear",
        "07": "disgust",
        "08": "surprise",
    }
    # EmoBox's test speakers, so that scores compare with that benchmark.
    speaker_folds = (
        ("01", "11", "20", "21"),
        ("04", "10", "12", "14"),
        ("08", "09", "19", "23"),
        ("03", "05", "07", "24"),
        ("02", "15", "16", "18"),
        ("06", "13", "17", "22"),
    )
