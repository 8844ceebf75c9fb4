"""A Keras network from a function in the user's Python file."""

from typing import Any

import numpy as np
from pydantic import Field

from serflow.config.base import ComponentConfig, UserPath
from serflow.config.model import Options
from serflow.errors import UserError
from serflow.models.base import NetworkEstimator, Shape
from serflow.user_code import load_user_function

_ASSUMED_WEIGHT_COUNT = 1_000_000


class CustomNetworkConfig(ComponentConfig):
    file: UserPath
    """The Python file. With this key, `kind` can be omitted."""
    function: str = "build"
    """Called with ((frames, coefficients), class count). It returns a `keras.Model`."""
    options: Options = Field({})
    """Keyword arguments of the function."""


class CustomNetworkEstimator(NetworkEstimator[CustomNetworkConfig]):
    config_type = CustomNetworkConfig
    is_built_in = False  # stock layers are slower under XLA on a CPU, and some do not compile

    def format_description(self) -> str:
        options = "; ".join(f"{key}: {value}" for key, value in self.config.options.items())
        text = f"the network that {self.config.function} in {self.config.file.name} builds"
        return f"{text} ({options})" if options else text

    def estimate_clip_cost(self, input_shape: Shape) -> tuple[float, float]:
        multiplication_count = max(input_shape[0], 128) * _ASSUMED_WEIGHT_COUNT
        return multiplication_count, multiplication_count / 20

    def build_network(self, input_shape: Shape, class_count: int) -> Any:
        import keras

        config = self.config
        function = load_user_function(config.file, config.function)
        network = function(input_shape, class_count, **config.options)
        source = f"{config.file}: {config.function}"
        if not isinstance(network, keras.Model):
            actual = type(network).__name__
            raise UserError(f"{source} must return a keras.Model, found {actual}")
        output = keras.ops.convert_to_numpy(network(np.ones((2, *input_shape), np.float32)))
        if output.shape != (2, class_count):
            expected = f"must output {class_count} values per clip"
            raise UserError(f"{source} {expected}, found shape {output.shape[1:]}")
        if (output >= 0).all() and np.allclose(output.sum(axis=1), 1, atol=1e-4):
            # It ends in a softmax, and log-probabilities are logits.
            logarithm = keras.layers.Lambda(lambda values: keras.ops.log(values + 1e-30))
            return keras.Sequential([keras.Input(input_shape), network, logarithm])
        return network
