"""The config and estimator of S-ResTCN and its ablations. The network is in `networks.srestcn`."""

import math
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from serflow.config.base import ComponentConfig, Fraction
from serflow.models.base import NetworkEstimator, Shape


class SResTcnConfig(ComponentConfig):
    filters: Annotated[list[PositiveInt], Field(min_length=1)]
    """The width of each layer. Their dilations are 1, 2, 4, and so on."""
    dropout: Fraction
    """The dropout rate."""
    residual: bool
    """Add each layer's input to its output."""
    attention: NonNegativeInt
    """The width of the self-attention; 0 for none."""
    readout: Literal["flatten", "mean"] = "flatten"
    """The head gets all positions, or their mean."""
    dropout_position: Literal["blocks", "head"] = "blocks"
    """Dropout acts in every block, or once before the head."""


class SResTcnEstimator(NetworkEstimator[SResTcnConfig]):
    config_type = SResTcnConfig
    citation = """@misc{zhang_srestcn,
  author = {Zhang and Zhu},
  title = {Self-attentive Residual {TCN} Speech Emotion Recognition with Fused Acoustic Features}
}"""

    def format_description(self) -> str:
        config = self.config
        position = "in each block" if config.dropout_position == "blocks" else "before the head"
        details = [
            f"filters: {', '.join(map(str, config.filters))}",
            f"dropout: {config.dropout:g} {position}",
            "residual connections" if config.residual else "no residual connections",
            f"self-attention of width {config.attention}" if config.attention else "no attention",
            "positions flattened" if config.readout == "flatten" else "positions averaged",
        ]
        return f"a temporal convolutional network ({'; '.join(details)})"

    def build_network(self, input_shape: Shape, class_count: int) -> Any:
        from serflow.models.networks.srestcn import SResTcn

        return SResTcn(self.config, input_shape, class_count)

    def estimate_clip_cost(self, input_shape: Shape) -> tuple[float, float]:
        config, position_count = self.config, math.prod(input_shape)
        widths = [1, *config.filters, config.attention]
        pair_count = position_count**2 if config.attention else 0
        multiplication_count = position_count * sum(4 * a * b for a, b in pairwise(widths))
        return (
            multiplication_count + 2 * pair_count * config.attention,
            10 * position_count * sum(widths) + 4 * pair_count,
        )
