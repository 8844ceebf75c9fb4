"""The config and estimator of GM-TCNet. The network is in `networks.gmtcnet`."""

from typing import Any, Literal

from pydantic import PositiveInt

from serflow.config.base import ComponentConfig
from serflow.models.base import NetworkEstimator, Shape


class GmTcNetConfig(ComponentConfig):
    channels: PositiveInt
    """The width of every convolution."""
    blocks: PositiveInt
    """The number of gated convolution blocks."""
    levels: PositiveInt
    """Gating levels per block."""
    sub_blocks: PositiveInt
    """Parallel gated convolutions per level."""
    dilation: Literal["ours", "raw"]
    """`ours` doubles with each block and each level; `raw` with each block only."""
    scale: Literal["multi", "max"]
    """The head gets the sum of all blocks (`multi`), or the last block (`max`)."""


class GmTcNetEstimator(NetworkEstimator[GmTcNetConfig]):
    config_type = GmTcNetConfig
    has_feature_maps = True
    citation = """@article{ye2022gmtcnet,
  author = {Ye, Jia-Xin and others},
  title = {{GM-TCNet}: Gated Multi-scale Temporal Convolutional Network using Emotion Causality
    for Speech Emotion Recognition},
  journal = {Speech Communication},
  volume = {145},
  year = {2022}
}"""

    def format_description(self) -> str:
        config = self.config
        doubling = "block and level" if config.dilation == "ours" else "block"
        head_input = "the sum of all blocks" if config.scale == "multi" else "the last block"
        return (
            f"a GM-TCNet (channels: {config.channels}; blocks: {config.blocks}; gating levels per "
            f"block: {config.levels}; sub-blocks per level: {config.sub_blocks}; the dilation "
            f"doubles with each {doubling}; the head takes {head_input})"
        )

    def build_network(self, input_shape: Shape, class_count: int) -> Any:
        from serflow.models.networks.gmtcnet import GmTcNet

        return GmTcNet(self.config, input_shape, class_count)

    def estimate_clip_cost(self, input_shape: Shape) -> tuple[float, float]:
        config = self.config
        output_count = input_shape[0] * config.blocks * config.levels * config.channels
        multiplication_count = output_count * 4 * config.sub_blocks * config.channels
        return multiplication_count, output_count * (3 * config.sub_blocks + 4)
