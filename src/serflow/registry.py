"""Every component, by `kind`. A module is imported only when its component is used."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from serflow.errors import format_unknown_name

if TYPE_CHECKING:
    from serflow.corpora.reader import CorpusReader
    from serflow.corpora.splitters.base import Splitter
    from serflow.features.base import FeatureExtractor
    from serflow.models.base import Estimator
    from serflow.report.items.base import ReportItemBuilder

Component = TypeVar("Component")


class Registry(Generic[Component]):
    """A lazy mapping from each kind to the class that implements it.

    Parameters
    ----------
    concept
        The name of the interface in error messages.
    package
        The package that `locations` are relative to.
    locations
        For each kind, "module:Class".
    """

    def __init__(self, concept: str, package: str, locations: dict[str, str]) -> None:
        self.concept, self._package, self._locations = concept, package, locations

    @property
    def kinds(self) -> list[str]:
        return list(self._locations)

    def load(self, kind: str) -> type[Component]:
        """Import and return the class of `kind`."""
        if kind not in self._locations:
            raise ValueError(format_unknown_name(self.concept, kind, self.kinds))
        return resolve_name(f"{self._package}.{self._locations[kind]}")

    def create_component(self, config: Any) -> Component:
        """Instantiate the component that `config.kind` names."""
        component_type: Any = self.load(config.kind)
        return component_type(config)

    def parse_config(self, values: Any) -> Any:
        """Validate a mapping with the config type of the component that its `kind` names."""
        if not isinstance(values, dict):
            return values
        if "kind" not in values:
            raise ValueError(f"expected extends, or a kind: one of {', '.join(self.kinds)}")
        component_type: Any = self.load(str(values["kind"]))
        return component_type.config_type.model_validate(values)


CORPUS_READERS: "Registry[CorpusReader]" = Registry(
    "corpus",
    "serflow.corpora.builtin",
    {
        "banglaser": "banglaser:BanglaSerReader",
        "casia": "casia:CasiaReader",
        "cremad": "cremad:CremaDReader",
        "emodb": "emodb:EmoDbReader",
        "emovo": "emovo:EmovoReader",
        "iemocap": "iemocap:IemocapReader",
        "msp_podcast": "msp_podcast:MspPodcastReader",
        "nemo": "nemo:NemoReader",
        "ravdess": "ravdess:RavdessReader",
        "savee": "savee:SaveeReader",
        "shemo": "shemo:ShemoReader",
        "synthetic": "synthetic:SyntheticReader",
        "tess": "tess:TessReader",
    },
)

SPLITTERS: "Registry[Splitter[Any]]" = Registry(
    "protocol kind",
    "serflow.corpora.splitters",
    {
        "speakers": "speakers:SpeakerSplitter",
        "leave_one_group_out": "groups:LeaveOneGroupOutSplitter",
        "group_k_fold": "groups:GroupKFoldSplitter",
        "random_k_fold": "shuffled:RandomKFoldSplitter",
        "random_split": "shuffled:RandomSplitter",
        "fixed": "predefined:FixedSplitter",
        "predefined": "predefined:PredefinedSplitter",
        "all": "predefined:WholeCorpusSplitter",
    },
)

FEATURE_EXTRACTORS: "Registry[FeatureExtractor[Any]]" = Registry(
    "feature kind",
    "serflow.features",
    {
        "mfcc": "mfcc:MfccExtractor",
        "log_mel": "log_mel:LogMelExtractor",
        "mfez": "mfez:MfezExtractor",
        "quantized_whisper": "quantized_whisper:QuantizedWhisperExtractor",
        "opensmile": "opensmile:OpenSmileExtractor",
        "custom": "custom:CustomExtractor",
        "concatenation": "concatenation:ConcatenationExtractor",
        "encoder": "encoder:EncoderExtractor",
    },
)

ESTIMATORS: "Registry[Estimator[Any]]" = Registry(
    "network kind",
    "serflow.models",
    {
        "gmtcnet": "gmtcnet:GmTcNetEstimator",
        "timnet": "timnet:TimNetEstimator",
        "srestcn": "srestcn:SResTcnEstimator",
        "own": "custom:CustomNetworkEstimator",
        "svm": "svm:SvmEstimator",
        "logistic": "logistic:LogisticEstimator",
        "ridge": "ridge:RidgeEstimator",
        "finetuned": "finetuned:FineTunedEncoderEstimator",
        "sklearn": "scikit_learn:ScikitLearnEstimator",
    },
)

REPORT_ITEMS: "Registry[ReportItemBuilder]" = Registry(
    "report item",
    "serflow.report.items",
    {
        "corpora": "corpora:CorporaBuilder",
        "scores": "scores:ScoresBuilder",
        "leaderboard": "leaderboard:LeaderboardBuilder",
        "transfer": "transfer:TransferBuilder",
        "published": "published:PublishedBuilder",
        "literature": "literature:LiteratureBuilder",
        "comparison": "comparison:ComparisonBuilder",
        "variance": "variance:VarianceBuilder",
        "confusion": "confusion:ConfusionBuilder",
        "curves": "curves:CurvesBuilder",
        "classes": "breakdown:ClassesBuilder",
        "speakers": "breakdown:SpeakersBuilder",
        "groups": "breakdown:GroupsBuilder",
        "calibration": "calibration:CalibrationBuilder",
        "errors": "errors:ErrorsBuilder",
        "conditions": "conditions:ConditionsBuilder",
        "search": "search:SearchBuilder",
        "maps": "maps:MapsBuilder",
        "entropy": "entropy:EntropyBuilder",
        "projections": "projections:ProjectionsBuilder",
        "cost": "cost:CostBuilder",
    },
)
# Listed here so that planning does not import matplotlib with the builders.
FEATURE_MAP_ITEMS = {"maps", "entropy"}
INTERPRETATION_ITEMS = {*FEATURE_MAP_ITEMS, "projections"}
