"""The few operations that `keras.ops` lacks, for each backend."""

from collections.abc import Callable
from typing import Any

import keras

Tensor = Any
Function = Callable[..., Any]

if keras.backend.backend() == "jax":
    import jax

    def compile_function(function: Function, use_xla: bool = True) -> Function:
        return jax.jit(function)

    def compute_gradient(function: Function, argument: Tensor) -> tuple[Tensor, Any]:
        """Return the gradient of `function`, which returns (loss, extras), and the extras."""
        return jax.grad(function, has_aux=True)(argument)

    def get_gpu_name() -> str | None:
        device = jax.devices()[0]
        return device.device_kind if device.platform == "gpu" else None

    def configure_gpu(use_tf32: bool) -> None:
        jax.config.update("jax_default_matmul_precision", "high" if use_tf32 else "highest")

    def _insert_barrier(x: Tensor) -> Tensor:
        return jax.lax.optimization_barrier(x)

else:
    import tensorflow as tf
    from tensorflow.compiler.tf2xla.python.xla import optimization_barrier

    def compile_function(function: Function, use_xla: bool = True) -> Function:
        return tf.function(function, jit_compile=use_xla, autograph=False)

    def compute_gradient(function: Function, argument: Tensor) -> tuple[Tensor, Any]:
        """Return the gradient of `function`, which returns (loss, extras), and the extras."""
        with tf.GradientTape() as tape:
            tape.watch(argument)
            loss, extras = function(argument)
        return tape.gradient(loss, argument, unconnected_gradients="zero"), extras

    def get_gpu_name() -> str | None:
        devices = tf.config.get_visible_devices("GPU")
        details = map(tf.config.experimental.get_device_details, devices)
        return next((gpu.get("device_name", "GPU") for gpu in details), None)

    def configure_gpu(use_tf32: bool) -> None:
        tf.config.experimental.enable_tensor_float_32_execution(use_tf32)
        tf.config.experimental.enable_op_determinism()  # custom networks do not run under XLA

    def _insert_barrier(x: Tensor) -> Tensor:
        # The operation exists only inside XLA.
        is_in_xla = tf.__internal__.get_enclosing_xla_context() is not None
        return optimization_barrier(x)[0] if is_in_xla else x


@keras.ops.custom_gradient
def apply_optimization_barrier(x: Tensor) -> tuple[Tensor, Function]:
    """The identity. XLA must store `x` and its gradient, not recompute them in each consumer."""
    return _insert_barrier(x), _insert_barrier
