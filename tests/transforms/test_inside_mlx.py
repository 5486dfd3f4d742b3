"""Our ops inside MLX's own transforms. The reference is the same function under ours."""

import gc

import mlx.core as mx
import numpy as np
import pytest

import mlxbackend
from mlxbackend import TraceError
from mlxbackend.custom import ElementwiseKernel
from mlxbackend.dispatch import guests
from mlxbackend.engines.mlx import probes

VALUES = np.random.default_rng(0).uniform(0.5, 2, (4, 4)).astype("float32")


def positive(xp, x):
    return x @ x.T + xp.eye(4, dtype=x.dtype)


def writes_through_views(xp, x):
    y = x * 2
    row, before = y[1], y[2] * 1
    y[1:3] *= x[0]
    row += 1
    y[3, ::2] = xp.sin(row[:2])
    return y * row + before


def fills_zeros(xp, x):
    filled = xp.zeros_like(x)
    for i in range(1, 4):
        filled[i] = filled[i - 1] * x[i] + x[0]
    return filled


def writes_to_out(xp, x):
    out = xp.empty_like(x)
    assert xp.multiply(x, x, out=out) is out
    return out


def reuses_float64(xp, x):
    wide = xp.astype(x, "float64")
    return xp.astype(wide * xp.exp(wide) + xp.linalg.inv(positive(xp, wide)), "float32")


def changes_a_constant_afterwards(xp, x):
    weights, more = xp.full(4, 3, dtype="float32"), np.full(4, 2, "float32")
    y = x * x * weights * more
    if not x._is_traced or isinstance(x._held, guests.Guest):
        weights[:], more[:] = 0, 0
    return y


FUNCTIONS = {
    "elementwise": lambda xp, x: xp.special.expit(x) * xp.hypot(x, 2) - 1 / x,
    "slogdet": lambda xp, x: xp.linalg.slogdet(positive(xp, x)).logabsdet,
    "cholesky": lambda xp, x: xp.linalg.cholesky(positive(xp, x)),
    "solve": lambda xp, x: xp.linalg.solve(positive(xp, x), x[0]),
    "eigh": lambda xp, x: xp.linalg.eigh(positive(xp, x)).eigenvalues ** 0.5,
    "sort": lambda xp, x: xp.cumulative_prod(xp.sort(x, axis=1), axis=0),
    "fft": lambda xp, x: xp.abs(xp.fft.rfft(x)),
    "indices": lambda xp, x: x[xp.argmax(x, axis=0), [0, 1, 1, 3]] * xp.where(x > 1, x, 0),
    "layers": lambda xp, x: xp.nn.max_pool2d(xp.nn.layer_norm(x, (4,))[None, None], 2),
    "methods": lambda xp, x: x.T.ravel() * x.flatten("F") * x.reshape(-1)[::-1] + x.mean(),
    "several": lambda xp, x: xp.stack([a * b for a, b in zip(x, xp.unstack(x.mT), strict=True)]),
    "our grad": lambda xp, x: xp.grad(lambda y: xp.sum(xp.tanh(y @ y / 8)))(x),
    "our vmap": lambda xp, x: xp.vmap(lambda row: xp.sort(row) * row)(x),
    "our compile": lambda xp, x: xp.compile(lambda y: xp.exp(y) * y)(x),
    "stop_gradient": lambda xp, x: x * xp.stop_gradient(x),
    **{
        one.__name__: one
        for one in (
            writes_through_views,
            fills_zeros,
            writes_to_out,
            reuses_float64,
            changes_a_constant_afterwards,
        )
    },
}


def loss_of(xp, function):
    return lambda x: xp.sum(xp.sin(function(xp, x) / 4))


def in_mlx(xp, loss):
    return lambda m: xp.to_mlx(loss(xp.asarray(m)))


def assert_close(found, wanted, tolerance=2e-4):
    wanted = np.asarray(wanted)
    np.testing.assert_allclose(np.array(found), wanted, atol=tolerance * np.abs(wanted).max())


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("around", [lambda f: f, mx.compile], ids=["eager", "compiled"])
def test_value_and_gradient(xp, name, around):
    loss = loss_of(xp, FUNCTIONS[name])
    both = around(mx.value_and_grad(in_mlx(xp, loss)))
    for values in (VALUES, VALUES.T + np.float32(0.25)):  # The second call may repeat a trace.
        wanted = xp.value_and_grad(loss)(xp.asarray(values))
        for one in zip(both(mx.array(values)), wanted, strict=True):
            assert_close(*one)


@pytest.mark.parametrize("name", ["elementwise", "solve", "eigh", "sort", "reuses_float64"])
def test_second_derivative(xp, name):
    loss = loss_of(xp, FUNCTIONS[name])
    wanted = xp.grad(lambda x: xp.linalg.vector_norm(xp.grad(loss)(x)))(xp.asarray(VALUES))
    penalty = in_mlx(xp, xp.linalg.vector_norm)
    found = mx.grad(lambda m: penalty(mx.grad(in_mlx(xp, loss))(m)))(mx.array(VALUES))
    assert_close(found, wanted, 1e-3)


def test_mlxs_ops_and_ours_alternate(xp):
    def loss(m, scale, indices):
        ours = xp.special.expit(mx.square(m)) * xp.asarray(scale)  # An op takes MLX's arrays.
        again = xp.to_mlx(xp.take(ours, indices, axis=0))
        return xp.to_mlx(xp.sum(xp.cos(again * m[:2]))) + xp.to_mlx(ours).sum()

    def plain(m, scale, indices):
        ours = mx.sigmoid(mx.square(m)) * scale
        return mx.cos(ours[indices] * m[:2]).sum() + ours.sum()

    arguments = mx.array(VALUES), mx.array(1.5), mx.array([3, 1])
    wanted = mx.grad(plain, (0, 1))(*arguments)
    for gradient in (mx.grad(loss, (0, 1)), mx.compile(mx.grad(loss, (0, 1)))):
        for one in zip(gradient(*arguments), wanted, strict=True):
            assert_close(*one)


@pytest.mark.parametrize("device", ["cpu", "auto"])
def test_the_modules_functions_keep_a_gradient(device):
    xp = mlxbackend.MLXBackend(device)
    found = mx.grad(lambda m: xp.to_mlx(xp.sum(xp.exp(m) + xp.asarray(m))))(mx.array(VALUES))
    assert_close(found, np.exp(VALUES) + 1)


def test_only_the_cotangent_is_a_placeholder(xp):
    weights = mx.array(VALUES)
    inverse = in_mlx(xp, lambda x: xp.linalg.inv(positive(xp, x)))

    def gradient(scale):
        return mx.grad(lambda m: (inverse(m) * scale).sum())(weights)

    assert_close(mx.compile(gradient)(mx.array(3.0)), gradient(mx.array(3.0)))


def test_complex_and_float64_cross_both_ways(xp):
    loss = loss_of(xp, lambda xp, x: xp.abs(x * x + xp.conj(x)))
    for values in ((VALUES + 1j * VALUES.T).astype("complex64"), VALUES.astype("float64")):
        with mx.stream(mx.cpu):
            found = mx.grad(in_mlx(xp, loss))(xp.to_mlx(xp.asarray(values)))
        wanted = xp.grad(loss)(xp.asarray(values))
        assert_close(found, wanted, 1e-12 if values.dtype == "float64" else 1e-4)


@pytest.mark.parametrize(("given", "loss"), [("float32", "float64"), ("float64", "float32")])
def test_a_loss_may_have_another_width_than_its_argument(xp, given, loss):
    function = in_mlx(xp, lambda x: xp.sum(xp.astype(x * x, loss)))
    with mx.stream(mx.cpu):
        found = mx.grad(function)(xp.to_mlx(xp.asarray(VALUES, dtype=given)))
    np.testing.assert_array_equal(np.array(found), 2 * VALUES.astype(given), strict=True)


def test_a_users_kernel_and_our_own_run(gpu_xp):
    cube = ElementwiseKernel("cube", ["a"], "a * a * a", vjp=lambda x, _, g: [3 * x[0] ** 2 * g])
    loss = in_mlx(gpu_xp, lambda x: gpu_xp.sum(cube(x) + gpu_xp.special.gammaln(x)))
    with gpu_xp.forbid_fallback():
        found = mx.grad(loss)(mx.array(VALUES))
    assert_close(found, 3 * VALUES**2 + np.asarray(gpu_xp.special.digamma(VALUES)))


def test_a_draw_is_the_same_in_the_gradient(xp):
    def loss(m):
        kept = xp.to_mlx(xp.nn.dropout(xp.asarray(m), 0.5))
        return kept.sum(), kept

    (_, kept), gradient = mx.value_and_grad(loss)(mx.ones(200))
    assert gradient.tolist() == kept.tolist() and set(kept.tolist()) == {0, 2}
    with pytest.raises(TraceError, match="same numbers"):
        mx.compile(loss)(mx.ones(200))


def test_shapes_and_branches_may_depend_on_values_under_grad(xp):
    def loss(x):
        return xp.sum(x[x > 1] ** 2) if xp.any(x > 1) else xp.sum(x)

    assert_close(mx.grad(in_mlx(xp, loss))(mx.array(VALUES)), 2 * VALUES * (VALUES > 1))
    with pytest.raises(TraceError):
        mx.compile(in_mlx(xp, loss))(mx.array(VALUES))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda xp, x: xp.linalg.cholesky(x), np.linalg.LinAlgError),
        (lambda xp, x: x[xp.where(x[0] < 0, -4, -3)], IndexError),
        (lambda xp, x: xp.nn.binary_cross_entropy(x, x * 0), ValueError),
    ],
)
def test_bad_input_raises_under_grad_and_gives_nan_under_compile(xp, function, error):
    both, good = mx.value_and_grad(in_mlx(xp, loss_of(xp, function))), mx.eye(3) / 2 + 0.1
    with pytest.raises(error):
        both(-good)
    compiled = mx.compile(both)
    assert all(np.isnan(x).all() for x in compiled(-good))
    assert_close(compiled(good)[0], both(good)[0])


def test_an_inner_transform_does_not_hide_a_traced_array(xp):
    """MLX wipes the marks by which it tells a traced array from a constant."""

    def loss(m):
        scale = mx.grad(lambda y: (y * m).sum())(mx.ones(2))
        return xp.to_mlx(xp.sum(xp.special.gammaln(xp.asarray(m)))) + scale.sum()

    assert_close(mx.grad(loss)(mx.array([1.0, 2.0])), [1 - np.euler_gamma, 2 - np.euler_gamma])


def write_into_an_outside_array(xp, x):
    outside = xp.zeros(4, dtype="float32")
    outside[0] = x[0, 0]


def add_to_an_outside_array(xp, x):
    outside = xp.zeros((4, 4), dtype="float32")
    outside += x


@pytest.mark.parametrize(
    "misuse",
    [
        lambda xp, x: float(x[0, 0]),
        lambda xp, x: np.asarray(x),
        lambda xp, x: np.sin(x),
        lambda xp, x: x.tolist(),
        lambda xp, x: xp.grad(lambda y: xp.sum(y * x))(xp.ones(4)),
        write_into_an_outside_array,
        add_to_an_outside_array,
    ],
)
@pytest.mark.parametrize("transform", [mx.grad, mx.compile])
def test_what_would_drop_a_gradient_is_refused(xp, misuse, transform):
    with pytest.raises(TraceError, match="MLX is tracing"):
        transform(lambda m: (misuse(xp, xp.asarray(m)), m.sum())[1])(mx.array(VALUES))
    assert float(xp.sum(xp.ones(3))) == 3


def test_vmap_and_jvp_are_refused(xp):
    function, m = in_mlx(xp, lambda x: xp.sort(x) != x), mx.array(VALUES)
    with pytest.raises(TraceError, match="use our vmap"):
        mx.vmap(function)(m)
    with pytest.raises(TraceError, match="use our jvp"):
        mx.jvp(in_mlx(xp, xp.exp), [m], [m])


def test_an_array_that_was_kept_serves_once_grad_has_ended(xp):
    kept = []

    def loss(m):
        kept.append(xp.exp(xp.asarray(m)))
        assert "<traced>" in repr(kept[0])
        return xp.to_mlx(xp.sum(kept[0]))

    mx.grad(loss)(mx.array(VALUES))
    assert_close(kept[0] + 1, np.exp(VALUES) + 1)
    assert_close(xp.grad(lambda y: xp.sum(y * kept[0]))(xp.asarray(VALUES)), np.exp(VALUES))
    kept.clear()
    gc.collect()
    assert not guests.alive


def test_a_constant_of_mlxs_transform_can_be_read(xp):
    constant = mx.array([1.0, 2.0])
    assert mx.grad(lambda m: m * float(xp.sum(xp.asarray(constant))))(mx.array(1.0)) == 3


@pytest.mark.parametrize(
    ("transform", "is_traced", "has_value"),
    [
        (lambda f: f, False, True),
        (mx.grad, True, True),
        (mx.compile, True, False),
        (mx.vmap, True, False),
        (lambda f: mx.compile(mx.grad(f)), True, False),
    ],
)
def test_the_probes_tell_mlxs_transforms_apart(transform, is_traced, has_value):
    answers = []

    def probe(m):
        assert probes.is_tracing() == is_traced and not probes.is_marked(mx.ones(2))
        answers.append((probes.is_marked(m), probes.has_value(m * 2)))
        return m.sum()

    transform(probe)(mx.ones(3))
    assert answers == [(is_traced, has_value)]
