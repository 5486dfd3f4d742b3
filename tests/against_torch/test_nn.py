"""Values and gradients of `nn` against PyTorch's in float64, on each route."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from every_route import results_by_route
from torch.nn import functional

import mlxbackend
from mlxbackend._check.nn_cases import CASES, normal

TOLERANCES = {"float64": 1e-10, "float32": 3e-5, "float16": 6e-3, "bfloat16": 5e-2}


def deform_conv2d(x, offset, weight, bias, *, stride, padding, dilation, mask):
    """torchvision's definition, one tap at a time, by `grid_sample`."""
    (batch, channels, *lengths), (rows, columns) = x.shape, weight.shape[2:]
    offset = offset.reshape(batch, -1, rows, columns, 2, *offset.shape[2:])
    sets, counts, total = offset.shape[1], offset.shape[-2:], bias[:, None, None]
    starts = torch.meshgrid(*(torch.arange(n) * stride - padding for n in counts), indexing="ij")
    for i, j in np.ndindex(rows, columns):
        places = [
            offset[:, :, i, j, axis] + starts[axis] + tap * dilation
            for axis, tap in enumerate((i, j))
        ]
        grid = torch.stack(
            [2 * p / (n - 1) - 1 for p, n in zip(places, lengths, strict=True)][::-1], -1
        )
        grouped = x.reshape(batch * sets, -1, *lengths)
        taps = functional.grid_sample(grouped, grid.flatten(0, 1), align_corners=True)
        if mask is not None:
            taps = taps * mask.reshape(batch * sets, rows, columns, 1, *counts)[:, i, j]
        taps, groups = taps.reshape(batch, channels, *counts), channels // weight.shape[1]
        total = total + functional.conv2d(taps, weight[:, :, i, j, None, None], groups=groups)
    return total


def quiet_softmax(x, dim):
    return x.exp() / (1 + x.exp().sum(dim, keepdim=True))


def hardsigmoid(x):
    """PyTorch's own has 1/6 in float32 as its slope."""
    return functional.relu6(x + 3) / 6


def rotary_embedding(x, positions, base, interleaved):
    """Each pair as a complex number."""
    places = torch.arange(x.shape[-2]) if positions is None else positions
    rates = base ** -(torch.arange(0, x.shape[-1], 2, dtype=x.dtype) / x.shape[-1])
    z = torch.complex(*((x[..., ::2], x[..., 1::2]) if interleaved else x.chunk(2, -1)))
    z = z * torch.exp(1j * (places[..., None] * rates))
    return torch.view_as_real(z).flatten(-2) if interleaved else torch.cat([z.real, z.imag], -1)


def clip_grad_norm(x, max_norm, norm_type):
    """PyTorch's own has no derivative. A test below compares its values."""
    norm = torch.linalg.vector_norm(x, norm_type)
    return x * (max_norm / (norm + 1e-6)).clamp(max=1), norm


def clip_grad_value(x, bound):
    return x.clamp(-bound, bound)


_BY_HAND = (deform_conv2d, quiet_softmax, hardsigmoid, rotary_embedding, torch.topk)
REFERENCE = SimpleNamespace(
    **vars(functional) | {f.__name__: f for f in (*_BY_HAND, clip_grad_norm, clip_grad_value)}
)


def by_torch(case, rounded=lambda x: x):
    leaves = []

    def convert(x):
        tensor = rounded(torch.tensor(x)).requires_grad_(case.varies(x))
        leaves.extend([tensor] * case.varies(x))
        return tensor

    results = case(REFERENCE, convert)
    (results[0] * torch.tensor(normal(*results[0].shape, seed=9))).sum().backward()
    gradients = [torch.zeros_like(x) if x.grad is None else x.grad for x in leaves]
    return [x.detach().numpy() for x in results], [x.numpy() for x in gradients]


def by_us(xp, case, dtype):
    """The results of an eager call, and those and the gradients of a call under `grad`."""

    def converted(x):
        return xp.asarray(x, dtype=dtype if x.dtype.kind == "f" else None)

    def loss(leaves):
        given = iter(leaves)
        results = case(xp.nn, lambda x: next(given) if case.varies(x) else converted(x))
        return xp.sum(results[0] * converted(normal(*results[0].shape, seed=9))), results

    gradients, traced = xp.grad(loss, has_aux=True)(
        [converted(x) for x in case.arrays if case.varies(x)]
    )
    return [*case(xp.nn, converted), *traced, *gradients]


def assert_close(results, expected, dtype, label):
    for i, (actual, wanted) in enumerate(zip(results, expected, strict=True)):
        assert (actual.shape, actual.dtype) == (
            wanted.shape,
            dtype if wanted.dtype.kind == "f" else "int64",
        )
        size = np.abs(wanted[np.isfinite(wanted)]).max(initial=1) if wanted.dtype.kind == "f" else 0
        tolerance = TOLERANCES[dtype] * size
        np.testing.assert_allclose(
            np.asarray(actual), wanted, 0, tolerance, err_msg=f"{label}, {dtype}, #{i}"
        )


@pytest.mark.parametrize("case", CASES, ids=str)
def test_values_and_gradients(xp, case):
    values, gradients = by_torch(case)
    expected = [*values, *values, *gradients]
    assert_close(by_us(xp, case, "float64"), expected, "float64", "as routed")
    for label, results in results_by_route(lambda: by_us(xp, case, "float32"), of="nn."):
        assert_close(results, expected, "float32", label)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("case", {case.name: case for case in reversed(CASES)}.values(), ids=str)
def test_halves(xp, case, dtype):
    values, gradients = by_torch(
        case, lambda x: x.to(getattr(torch, dtype)).double() if x.is_floating_point() else x
    )
    assert_close(by_us(xp, case, dtype), [*values, *values, *gradients], dtype, "as routed")


def test_every_op_has_a_case():
    public = {name for name in vars(mlxbackend.nn) if name[0] != "_"}
    assert {case.name for case in CASES} == public - {"one_hot"}  # It has no gradient.


@pytest.mark.parametrize("count", [-1, 7])
def test_one_hot(xp, count):
    given = np.array([[0, 4], [2, 2]])
    expected = functional.one_hot(torch.tensor(given), count).numpy()
    np.testing.assert_array_equal(xp.nn.one_hot(xp.asarray(given), count), expected, strict=True)


@pytest.mark.parametrize("norm_type", [2.0, 1.0, np.inf])
def test_clipping_a_container_is_pytorchs(xp, norm_type):
    arrays = [normal(3, 4), normal(5), normal()]
    leaves = [torch.zeros(x.shape, dtype=torch.float64, requires_grad=True) for x in arrays]
    for leaf, x in zip(leaves, arrays, strict=True):
        leaf.grad = torch.tensor(x)
    norm = torch.nn.utils.clip_grad_norm_(leaves, 0.5, norm_type)
    first, *rest = map(xp.asarray, arrays)
    clipped, ours = xp.nn.clip_grad_norm({"a": first, "b": rest, "c": None}, 0.5, norm_type)
    expected = [*(leaf.grad.numpy() for leaf in leaves), norm.numpy()]
    assert_close([clipped["a"], *clipped["b"], ours], expected, "float64", "clipped")


def test_the_ends_of_probabilities_are_pytorchs(xp):
    p, y = np.array([0.0, 0, 1, 1, 1e-60]), np.array([0.0, 1, 0, 1, 1])
    for name in ("binary_cross_entropy", "kl_div"):
        theirs = getattr(functional, name)(torch.tensor(p), torch.tensor(y), reduction="none")
        ours = getattr(xp.nn, name)(xp.asarray(p), xp.asarray(y), reduction="none")
        assert_close([ours], [theirs.numpy()], "float64", name)


def test_batch_norm_moves_the_running_statistics(xp):
    arrays = [3 + normal(5, 4, 3), normal(4), normal(4) ** 2]
    theirs, ours = list(map(torch.tensor, arrays)), list(map(xp.asarray, arrays))
    functional.batch_norm(*theirs, training=True, momentum=0.3)
    xp.nn.batch_norm(*ours, training=True, momentum=0.3)
    assert_close(ours, [x.numpy() for x in theirs], "float64", "after a step")


def test_embedding_shortens_long_rows(xp):
    rows, weight = np.array([0, 2, 2, 1]), normal(3, 4)
    leaf = torch.tensor(weight, requires_grad=True)
    (
        expected := functional.embedding(torch.tensor(rows), leaf, max_norm=1.2)
    ).square().sum().backward()

    def loss(weight):
        result = xp.nn.embedding(xp.asarray(rows), weight, max_norm=1.2)
        return xp.sum(result**2), result

    ours = xp.grad(loss, has_aux=True)(xp.asarray(weight))
    assert_close(ours, [leaf.grad.numpy(), expected.detach().numpy()], "float64", "max_norm")


@pytest.mark.parametrize("case", [c for c in CASES if c.arrays[0].shape == (2, 12)], ids=str)
def test_activations_keep_nan(xp, case):
    x = np.where(np.arange(24).reshape(2, 12) == 3, np.nan, case.arrays[0])
    case = case._replace(arguments=(x, *case.arguments[1:]))
    expected = [one.numpy() for one in case(REFERENCE, torch.tensor)]
    assert_close(case(xp.nn, lambda x: xp.asarray(x, dtype="float32")), expected, "float32", "NaN")
