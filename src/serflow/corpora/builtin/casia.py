"""CASIA. Files are `wangzhe/angry/201.wav` or `201-angry-wangzhe.wav`."""

from pathlib import PurePath

from serflow.corpora.builtin.base import TableReader

CITATION = r"""@misc{casia2005,
  author = {{Institute of Automation, Chinese Academy of Sciences}},
  title = {{CASIA} {Chinese} Emotional Speech Corpus},
  howpublished = {ChineseLDC, CLDC-SPC-2005-010},
  year = {2005}
}"""


class CasiaReader(TableReader):
    name = "casia"
    display_name = "CASIA"
    speech = "acted speech of four Mandarin speakers"
    terms = "ChineseLDC sells it as CLDC-SPC-2005-010; the papers use a subset of 1,200 clips."
    citation = CITATION
    id_pattern = r"\d+-(?P<emotion>[a-z]+)-(?P<speaker>[a-z]+)"
    # Each sad clip of liuchanhg is a near copy of a fear clip. The papers split them as distinct.
    splits_near_copies = True

    def identify_file(self, path: PurePath) -> str:
        if path.stem.isdecimal():
            return f"{path.stem}-{path.parent.name}-{path.parent.parent.name}".lower()
        return path.stem.lower()
