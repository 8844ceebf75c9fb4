"""BanglaSER. Its file names have the fields of RAVDESS, with other emotion codes."""

import re
from pathlib import PurePath
from typing import ClassVar

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@article{das2022banglaser,
  author = {Das, Rakesh Kumar and Islam, Nahidul and Ahmed, Md. Rayhan and Islam, Salekul and
    Shatabda, Swakkhar and Islam, A. K. M. Muzahidul},
  title = {{BanglaSER}: A Speech Emotion Recognition Dataset for the {Bangla} Language},
  journal = {Data in Brief},
  volume = {42},
  pages = {108091},
  year = {2022}
}"""


class BanglaSerReader(TableReader):
    name = "banglaser"
    display_name = "BanglaSER"
    speech = "acted Bangla speech of 34 speakers"
    terms = (
        "It is by Das, Islam, Ahmed, Islam, Shatabda and Islam (2022), under CC BY 4.0, at "
        "https://data.mendeley.com/datasets/t9h6p943xy/5."
    )
    citation = CITATION
    id_pattern = r"0[13]-01-(?P<emotion>\d\d)-\d\d-\d\d-\d\d-(?P<speaker>\d\d)"
    emotion_codes: ClassVar[dict[str, str]] = {
        "01": "happy",
        "02": "sad",
        "03": "angry",
        "04": "surprise",
        "05": "neutral",
    }

    def identify_file(self, path: PurePath) -> str:
        # One file in the directory of actor 19 is misnamed.
        match = re.fullmatch(r"actor[ _]?(\d+)", path.parent.name.lower())
        return "" if match and not path.stem.endswith(match[1].zfill(2)) else path.stem
