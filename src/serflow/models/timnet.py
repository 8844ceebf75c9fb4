"""The config and estimator of TIM-Net. The network is in `networks.timnet`."""

from typing import Any

from pydantic import PositiveInt

from serflow.config.base import ComponentConfig, Fraction
from serflow.models.base import NetworkEstimator, Shape


class TimNetConfig(ComponentConfig):
    channels: PositiveInt
    """The width of every convolution."""
    blocks: PositiveInt
    """Temporal-aware blocks per direction."""
    dropout: Fraction
    """The rate of spatial dropout."""


class TimNetEstimator(NetworkEstimator[TimNetConfig]):
    config_type = TimNetConfig
    citation = """@inproceedings{ye2023timnet,
  author = {Ye, Jiaxin and others},
  title = {Temporal Modeling Matters: A Novel Temporal Emotional Modeling Approach for Speech
    Emotion Recognition},
  booktitle = {Proceedings of ICASSP},
  year = {2023}
}"""

    def format_description(self) -> str:
        config = self.config
        return (
            f"a TIM-Net (channels: {config.channels}; blocks per direction: {config.blocks}; "
            f"dropout: {config.dropout:g})"
        )

    def build_network(self, input_shape: Shape, class_count: int) -> Any:
        from serflow.models.networks.timnet import TimNet

        return TimNet(self.config, input_shape, class_count)

    def estimate_clip_cost(self, input_shape: Shape) -> tuple[float, float]:
        output_count = input_shape[0] * 4 * self.config.blocks * self.config.channels
        # The factor 3 accounts for the normalizations, which take longer than the convolutions.
        return 3 * output_count * 2 * self.config.channels, 8 * output_count

    def get_fit_version(self, training: Any) -> int:
        """Version 1 applied Muon to other kernels."""
        return super().get_fit_version(training) + bool(training.muon_rate)
