"""Times an eager training step of small networks, beside PyTorch, which must agree."""

from importlib import import_module

import networks
import numpy as np
from libraries import OURS, present, runner_of
from workload import integers, normal

#: The batch and the hidden width.
DENSE = {"small": (4, 64), "tenth": (128, 512), "full": (512, 1024)}
#: Of the convolutional network's batches: 2, 8 and 32 images.
ELEMENTS = {"small": 2**19, "tenth": 2**21, "full": 2**23}


def dense_loss(nn, weights, x, labels):
    for weight, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = nn.relu(nn.linear(x, weight, bias))
    return nn.cross_entropy(nn.linear(x, *weights[-2:]), labels)


def residual_loss(nn, weights, x, labels):
    x = nn.linear(x, *weights[:2])
    x = x + nn.gelu(nn.linear(nn.layer_norm(x, x.shape[-1:]), *weights[2:4]))
    return nn.cross_entropy(nn.linear(x, *weights[4:]), labels)


def regression_loss(nn, weights, x, labels):
    """With operators for layers, as an author of array code writes it."""
    y = x
    for weight, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        y = nn.tanh(y @ weight.T + bias)
    return ((y @ weights[-2].T + weights[-1] - x[:, :10]) ** 2).mean()


def dense_inputs(size, dtype):
    batch, width = DENSE[size]
    shapes = [(width, 784), (width,), (width, width), (width,), (10, width), (10,)]
    weights = [(normal(*shape, seed=1) / 30).astype(dtype) for shape in shapes]
    return normal(batch, 784).astype(dtype), integers(batch, 10), *weights


NETWORKS = {
    "dense float32": (dense_loss, lambda size: dense_inputs(size, "float32")),
    "dense float64": (dense_loss, lambda size: dense_inputs(size, "float64")),
    "residual": (residual_loss, lambda size: dense_inputs(size, "float32")),
    "regression": (regression_loss, lambda size: dense_inputs(size, "float32")),
    "convolutional": (
        networks.convolutional_loss,
        lambda size: networks.batch_and_weights(ELEMENTS[size]),
    ),
}


def pytest_generate_tests(metafunc):
    device, sizes = map(metafunc.config.getoption, ("device", "sizes"))
    both = [one for one in present(device) if one in (OURS, "torch")]
    cases = [(name, size, one) for size in sizes.split(",") for name in NETWORKS for one in both]
    metafunc.parametrize(("name", "size", "library"), cases)


def test_training_step(benchmark, device, name, size, library):
    runner, (loss, inputs_of) = runner_of(library, device), NETWORKS[name]
    inputs = list(map(runner.asarray, inputs_of(size)))

    def step():
        runner.finish(networks.stepped(runner.xp, *inputs, loss=loss))

    if library == OURS and "torch" in present("cpu"):
        torch, change = (
            import_module("torch"),
            networks.training_step(runner.xp, *inputs, loss=loss),
        )
        expected = networks.training_step(torch, *map(torch.asarray, inputs_of(size)), loss=loss)
        assert np.linalg.norm(np.asarray(change) - expected.numpy()) < 1e-2 * expected.norm()
    facts = {"name": f"{name} network", "kind": "training", "size": size, "library": library}
    benchmark.group = f"{facts['name']}, {size}"
    benchmark.extra_info.update(facts, calls=1)
    # The warm-up also outlasts the other library's threads, which spin after their last task.
    benchmark.pedantic(step, rounds=21, warmup_rounds=20)
