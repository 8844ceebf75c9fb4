"""ShEMO. `F03S02.wav` is speaker F03, emotion S and utterance 02."""

from typing import ClassVar

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@article{nezami2019shemo,
  author = {Mohamad Nezami, Omid and Jamshid Lou, Paria and Karami, Mansoureh},
  title = {{ShEMO}: A Large-Scale Validated Database for {Persian} Speech Emotion Detection},
  journal = {Language Resources and Evaluation},
  volume = {53},
  number = {1},
  pages = {1--16},
  year = {2019}
}"""


class ShemoReader(TableReader):
    name = "shemo"
    display_name = "ShEMO"
    speech = "Persian radio plays with 87 speakers"
    terms = (
        "It is by Mohamad Nezami, Jamshid Lou and Karami (2019), for academic use only. Get "
        "female.zip and male.zip from https://github.com/mansourehk/ShEMO."
    )
    citation = CITATION
    id_pattern = r"(?P<speaker>[FM]\d\d)(?P<emotion>[A-Z])\d+"
    emotion_codes: ClassVar[dict[str, str]] = {
        "A": "angry",
        "F": "fear",
        "H": "happy",
        "N": "neutral",
        "S": "sad",
        "W": "surprise",
    }
