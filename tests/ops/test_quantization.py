import mlx.core as mx
import numpy as np
import pytest
from every_route import results_by_route

from mlxbackend import TraceError

BITS = pytest.mark.parametrize("bits", [4, 8])


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def spans(values, block_size):
    """For each value, the range of those that share its scale."""
    if block_size is None:
        return np.ptp(values)
    blocks = np.split(values, range(block_size, values.shape[-1], block_size), axis=-1)
    return np.concat([np.ptp(one, axis=-1, keepdims=True) + 0 * one for one in blocks], axis=-1)


@BITS
@pytest.mark.parametrize("block_size", [None, 1, 7, 32, 500])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_the_error_is_at_most_half_a_step(xp, bits, block_size, dtype):
    x = xp.asarray(normal(2, 3, 99) * np.logspace(-2, 2, 99) + 1, dtype=dtype)
    restored = xp.dequantize(quantized := xp.quantize(x, bits=bits, block_size=block_size))
    assert (restored.shape, restored.dtype) == (x.shape, x.dtype)
    assert quantized.codes.nbytes == 6 * 4 * -(-99 * bits // 32)
    values, eps = np.asarray(x, np.float64), xp.finfo(dtype).eps
    span = spans(values, block_size)
    bound = span / (2**bits - 1) / 2 * (1 + 2 * eps) + eps * (np.abs(values) + span)
    assert (np.abs(np.asarray(restored, np.float64) - values) <= bound).all()


@BITS
def test_values_on_the_grid_come_back_exactly(xp, bits):
    for values in (np.arange(2**bits) / 4 - 3, np.full(9, 0.3), np.zeros(9)):
        x = xp.asarray(values, dtype="float32")
        assert xp.dequantize(xp.quantize(x, bits=bits)).tolist() == x.tolist()


def test_the_widest_halves_stay_finite(xp):
    x = xp.asarray([-65504, 0, 65504], dtype="float16")
    assert xp.dequantize(xp.quantize(x, bits=4)).tolist()[::2] == [-65504, 65504]


@BITS
def test_mlx_reads_the_layout(xp, bits):
    q = xp.quantize(xp.asarray(normal(3, 128)), bits=bits, block_size=64)
    parts = [mx.array(np.asarray(one)) for one in q[:3]]
    theirs = mx.dequantize(*parts, group_size=64, bits=bits, stream=mx.cpu)
    np.testing.assert_allclose(xp.dequantize(q), np.asarray(theirs), atol=1e-6)


@BITS
@pytest.mark.parametrize(("block_size", "width"), [(None, 128), (64, 256), (32, 96), (9, 50)])
@pytest.mark.parametrize("leading", [(), (2, 40), (0,)])
def test_matmul_and_its_gradient(xp, bits, block_size, width, leading):
    q = xp.quantize(xp.asarray(normal(24, width)), bits=bits, block_size=block_size)
    x, weight = normal(*leading, width), np.asarray(xp.dequantize(q), np.float64)

    def product_and_gradient():
        gradient = xp.grad(lambda x: xp.sum(xp.quantized_matmul(x, q)))
        return xp.quantized_matmul(xp.asarray(x), q), gradient(xp.asarray(x))

    for label, (product, gradient) in results_by_route(product_and_gradient, of="quantized"):
        assert product.dtype == xp.float32
        np.testing.assert_allclose(product, x @ weight.T, atol=2e-4, err_msg=label)
        np.testing.assert_allclose(gradient, weight.sum(0) + 0 * x, atol=1e-4, err_msg=label)


def test_a_gpu_multiplies_without_unpacking(gpu_xp):
    q = gpu_xp.quantize(gpu_xp.asarray(normal(8, 64)), block_size=64)
    assert gpu_xp.explain("quantized_matmul", gpu_xp.asarray(normal(2, 64)), q).route == "native"


@pytest.mark.parametrize("transform", ["compile", "vmap"])
def test_under_a_transform(xp, transform):
    def function(x):
        return xp.quantized_matmul(x, xp.quantize(x, bits=4, block_size=32))

    stack = xp.asarray(normal(2, 3, 64))
    wrapped = getattr(xp, transform)(function)
    results = wrapped(stack) if transform == "vmap" else xp.stack(list(map(wrapped, stack)))
    np.testing.assert_allclose(results, xp.stack(list(map(function, stack))), atol=1e-4)


def test_rounding_has_no_gradient(xp):
    with pytest.raises(TraceError, match=r"^quantize: .*no gradient"):
        xp.grad(lambda x: xp.sum(xp.dequantize(xp.quantize(x))))(xp.asarray(normal(8)))


def test_bad_arguments(xp):
    x = xp.asarray(normal(2, 8))
    for complaint, call in [
        ("bits", lambda: xp.quantize(x, bits=3)),
        ("block_size", lambda: xp.quantize(x, block_size=0)),
        ("real floats", lambda: xp.quantize(xp.arange(4))),
        ("finite", lambda: xp.eval(xp.quantize(xp.asarray([1.0, np.nan])))),
        ("finite", lambda: xp.eval(xp.quantize(xp.asarray([1.0, np.inf]), block_size=1))),
        ("result of quantize", lambda: xp.dequantize(x)),
        ("do not make", lambda: xp.dequantize(xp.quantize(x)._replace(bits=4))),
        ("columns", lambda: xp.quantized_matmul(x.T, xp.quantize(x))),
    ]:
        with pytest.raises((TypeError, ValueError), match=complaint):
            call()
