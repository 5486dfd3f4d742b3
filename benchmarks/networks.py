"""The ops of neural networks and a training step, beside `torch.nn.functional`."""

import math
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from workload import Workload, integers, normal

import mlxbackend


def _nn(xp: Any) -> Any:
    return xp.nn if isinstance(xp, mlxbackend.MLXBackend) else xp.nn.functional


def _images(n: int, channels: int = 64) -> np.ndarray:
    """An eighth of `n` elements."""
    side = min(56, math.isqrt(n // channels) // 4 * 4 + 4)
    return normal(max(n // (8 * channels * side * side), 2), channels, side, side)


def _weight(*shape: int) -> np.ndarray:
    return normal(*shape, seed=1) / np.float32(math.sqrt(math.prod(shape[1:])))


def _heads(n: int) -> list[np.ndarray]:
    length = min(1024, n // 256)
    return [normal(max(n // 2**24, 1), 16, length, 64, seed=seed) for seed in range(3)]


def _rows(n: int) -> np.ndarray:
    return normal(max(n // 1024, 2), 1024)


def _grid(n: int) -> list[np.ndarray]:
    images = _images(n)
    return [images, np.tanh(normal(len(images), *images.shape[2:], 2, seed=1))]


def _utterances(n: int) -> list[np.ndarray]:
    batch = max(n // 2**20, 2)
    logits = normal(200, batch, 32)
    log_probs = logits - np.log(np.exp(logits).sum(axis=2, keepdims=True))
    labels = 1 + integers(batch * 30, 31).reshape(batch, 30)
    return [log_probs, labels, np.full(batch, 200), np.full(batch, 30)]


def batch_and_weights(n: int) -> list[np.ndarray]:
    images = normal(max(n // 2**18, 2), 3, 32, 32)
    shapes = [(32, 3, 3, 3), (64, 32, 3, 3), (10, 64 * 8 * 8)]
    return [images, integers(len(images), 10), *(_weight(*shape) for shape in shapes)]


def convolutional_loss(nn: Any, weights: list[Any], x: Any, labels: Any) -> Any:
    for weight in weights[:2]:
        x = nn.max_pool2d(nn.relu(nn.conv2d(x, weight, padding=1)), 2)
    return nn.cross_entropy(nn.linear(x.reshape(len(x), -1), weights[2]), labels)


def stepped(
    xp: Any, x: Any, labels: Any, *weights: Any, loss: Callable[..., Any] = convolutional_loss
) -> list[Any]:
    """The weights after one step of gradient descent."""
    if isinstance(xp, mlxbackend.MLXBackend):
        gradients = xp.grad(lambda weights: loss(xp.nn, weights, x, labels))(weights)
    else:
        leaves = [weight.detach().requires_grad_() for weight in weights]
        gradients = import_module("torch").autograd.grad(loss(_nn(xp), leaves, x, labels), leaves)
    return [weight - 0.5 * gradient for weight, gradient in zip(weights, gradients, strict=True)]


def training_step(xp: Any, x: Any, labels: Any, *weights: Any, **loss: Any) -> Any:
    """The change that a step makes. New weights would hide a wrong gradient in their rounding."""
    pairs = zip(stepped(xp, x, labels, *weights, **loss), weights, strict=True)
    return xp.concat([(new - old).reshape(-1) for new, old in pairs])


@cache
def _compiled_step(xp: Any) -> Callable[..., Any]:
    """PyTorch stays eager."""
    is_ours = isinstance(xp, mlxbackend.MLXBackend)
    return (xp.compile if is_ours else lambda step: step)(lambda *all: training_step(xp, *all))


def _workload(
    kind: str,
    name: str,
    inputs: Callable[[int], list[np.ndarray]],
    run: Callable[..., Any],
    tolerance: float = 1e-4,
) -> Workload:
    others = ("numpy", "mlx", "cupy")
    cpu = mlxbackend.MLXBackend("cpu")  # NumPy has no such ops. PyTorch's must agree with these.
    return Workload(name, kind, run, inputs, tolerance, without=others, reference=cpu)


def _layer(
    name: str, inputs: Callable[[int], list[np.ndarray]], kind: str = "layer", **options: Any
) -> Workload:
    function = name.split()[0]
    return _workload(kind, name, inputs, lambda xp, *x: getattr(_nn(xp), function)(*x, **options))


NETWORKS = [
    _layer("conv2d", lambda n: [_images(n), _weight(64, 64, 3, 3)], padding=1, kind="network"),
    _layer("scaled_dot_product_attention", _heads, kind="network"),
    _workload(
        "network",
        "layer_norm",
        lambda n: [_rows(n), normal(1024, seed=1), normal(1024, seed=2)],
        lambda xp, x, weight, bias: _nn(xp).layer_norm(x, (1024,), weight, bias),
    ),
    # Rounding may change which element of a window is the greatest.
    _workload("network", "training step", batch_and_weights, training_step, 1e-2),
    _workload(
        "network",
        "training step, compiled",
        batch_and_weights,
        lambda xp, *arrays: _compiled_step(xp)(*arrays),
        1e-2,
    ),
    _layer("conv_transpose2d", lambda n: [_images(n // 4), _weight(64, 32, 4, 4)], stride=2),
    _layer("max_pool2d", lambda n: [_images(n)], kernel_size=3, stride=2, padding=1),
    _layer("avg_pool2d", lambda n: [_images(n)], kernel_size=3, stride=2, padding=1),
    _layer("interpolate bilinear", lambda n: [_images(n // 4)], scale_factor=2, mode="bilinear"),
    _layer("grid_sample", _grid, align_corners=False),
    _layer("unfold", lambda n: [_images(n // 4)], kernel_size=3),
    _layer(
        "batch_norm", lambda n: [_images(n)], running_mean=None, running_var=None, training=True
    ),
    _layer("gelu", lambda n: [_rows(n)]),
    _layer("softmax", lambda n: [_rows(n)], dim=-1),
    _layer("cross_entropy", lambda n: [x := _rows(n), integers(len(x), 1024)]),
    _layer("ctc_loss", _utterances),
]
