"""TESS. `OAF_back_angry.wav` is speaker, word and emotion."""

from pathlib import PurePath
from typing import ClassVar

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@misc{pichorafuller2020tess,
  author = {Pichora-Fuller, M. Kathleen and Dupuis, Kate},
  title = {Toronto Emotional Speech Set ({TESS})},
  doi = {10.5683/SP2/E8H2MF},
  year = {2020}
}"""


class TessReader(TableReader):
    name = "tess"
    display_name = "TESS"
    speech = "acted English speech of two women"
    terms = (
        "It is by Pichora-Fuller and Dupuis (2020), for non-commercial use only, at "
        "https://doi.org/10.5683/SP2/E8H2MF."
    )
    citation = CITATION
    id_pattern = r"(?P<speaker>[OY]AF)_[a-z]+_(?P<emotion>[a-z]+)"
    emotion_codes: ClassVar[dict[str, str]] = {"ps": "surprise"}

    def identify_file(self, path: PurePath) -> str:
        return "OAF_bite_neutral" if path.stem == "OA_bite_neutral" else path.stem
