import copy
import math
import operator
import pickle
import statistics
from fractions import Fraction

import numpy as np
import pytest
from every_route import assert_same
from sample_arrays import numbered

from mlxbackend import TraceError

IN_PLACE = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
IN_PLACE += ["and", "or", "xor", "lshift", "rshift"]


def test_a_running_time_keeps_its_history(xp):
    step, now, history = xp.ones(3).min(), 0, []
    for _ in range(3):
        now += step
        history.append(now)
    assert list(map(float, history)) == [1, 2, 3]


@pytest.mark.parametrize("name", IN_PLACE)
def test_in_place_operators_bind_anew_and_may_change_the_dtype(xp, name):
    apply, total = getattr(operator, f"__i{name}__"), xp.arange(4).sum()
    assert_same(apply(total, 2), apply(np.int64(6), 2))
    assert_same(total, np.int64(6))


def test_in_place_operators_may_change_the_shape(xp):
    total = xp.arange(4).sum()
    total += xp.arange(2)
    assert total.tolist() == [6, 7]


USES = [
    *("hash(s)", "{1: 'a', 2: 'b', 2.5: 'c'}.get(s)", "s in {2, 2.5}", "len({s, +s, s + 1})"),
    *("str(s)", "f'{s}'", "f'{s:8.3f}'", "'%d %.1f %s' % (s, s, s)", "bytes(s)"),
    *("round(s)", "round(s, 2)", "round(s, -1)", "s.is_integer()", "math.sqrt(abs(s))"),
    *("math.floor(s * 0 + 3)", "math.ceil(s / 4)", "s == None", "s != None", "s in (None, 'a')"),
    *("[x.item() for x in divmod(s, 2) + divmod(7, s)]", "bool(s < Fraction(7, 3))"),
]


@pytest.mark.parametrize("dtype", ["int64", "uint8", "float32", "float64"])
def test_a_scalar_serves_as_numpys_does(xp, dtype):
    values = np.array([2, 2.5, 2.675, 15]).astype(dtype)
    uses = USES + ["[0] * s", "s * (1,)", "'ab' * s", "range(20)[s]", "hex(s)"] * ("int" in dtype)
    for ours, theirs in zip(xp.asarray(values), values, strict=True):
        for use in uses:
            found, expected = (eval(use, {**globals(), "s": s}) for s in (ours, theirs))
            assert (found, type(found)) == (expected, type(expected)), use


def test_whole_numbers_and_ratios_are_exact(xp):
    large = xp.asarray([2**62 + 1])[0]
    assert math.floor(large) == math.ceil(large) == math.trunc(large) == 2**62 + 1
    assert Fraction(*xp.asarray([2.5])[0].as_integer_ratio()) == 2.5
    assert statistics.fmean(xp.asarray([1.0, 2.0])) == 1.5


def test_labels_make_sets_and_keys(xp):
    labels = xp.asarray([1, 0, 1])
    assert set(labels) == {0, 1}
    assert {1: "x"}[labels[0]] == "x"
    nan = xp.asarray([math.nan])[0]
    assert {nan: "found"}[nan] == "found"


def test_an_integer_scalar_selects_a_view(xp):
    x = xp.asarray([[1, 2], [3, 4]])
    last = xp.argmax(x[0])
    x[last][0] = 0
    column = x[:, last]
    column += 10
    assert x.tolist() == [[1, 12], [0, 14]]


def test_a_scalar_takes_explicit_writes(xp):
    total = xp.ones(3).sum()
    for value, key in enumerate([..., (), None, xp.asarray(True)]):
        total[key] = value
        assert float(total) == value
    total[...] += 1
    assert float(total) == 4


#: Over a vector `v`, its first element `s`, a 0-d array `a` and an integer scalar `i`.
FORMS = [
    *("v[0]", "v[0, ...]", "v[..., 0]", "v[i]", "v[i, ...]", "v[None][i, i]", "v[None][0, i]"),
    *("next(iter(v))", "v[:1].reshape(())", "v[:1].reshape((), copy=True)", "v[:1].squeeze()"),
    *("v @ v", "v.dot(v)", "v[:0] @ v[:0]", "v[:0].sum()", "v[:1].max()", "v[None].trace()"),
    *("xp.asarray(1.0)", "xp.asarray(np.float32(1))", "xp.zeros(())", "xp.full((), s)"),
    *("xp.einsum('i->', v[:1])", "xp.linalg.norm(v)", "xp.median(v)", "xp.searchsorted(v, 1)"),
    *(
        form.replace("x.", f"{name}.").replace("(x", f"({name}").replace("x[", f"{name}[")
        for name in "sa"
        for form in [
            *("x[()]", "x[...]", "x[None]", "x.T", "x.real", "x.imag", "x.copy()", "x.ravel()"),
            *("x.reshape(())", "x.reshape(1)", "x.squeeze()", "x.astype('float32')", "x.sum()"),
            *("x.round()", "x.clip(0, 1)", "x.__neg__()", "x.__add__(1)", "xp.asarray(x)"),
            *("copy.copy(x)", "copy.deepcopy(x)", "pickle.loads(pickle.dumps(x))"),
            *("xp.expand_dims(x, 0)", "xp.expand_dims(x, ())", "xp.broadcast_arrays(x)[0]"),
            *("xp.flip(x)", "xp.where(x.any(), 1.0, 2.0)"),
        ]
    ),
]


def outcome(xp, form):
    """Whether the result hashes, and what an in-place operator on it changes."""
    v, a = xp.asarray(numbered((3,))), xp.asarray(np.float32(5))
    names = {"xp": xp, "v": v, "a": a, "s": v[0], "i": xp.asarray([0])[0]}
    modules = {"np": np, "copy": copy, "pickle": pickle}
    result = eval(form, modules | names)
    try:
        is_hashable = isinstance(hash(result), int)
    except TypeError:
        is_hashable = False
    try:
        is_in_place = operator.iadd(result, 1) is result
    except ValueError:
        is_in_place = "read-only"
    return is_hashable, is_in_place, [names[name].tolist() for name in "vas"]


@pytest.mark.parametrize("form", FORMS)
def test_a_0d_result_is_a_scalar_where_numpys_is(xp, form):
    # The second run may take a plan.
    assert [outcome(xp, form), outcome(xp, form)] == [outcome(np, form)] * 2


def test_a_write_to_an_export_leaves_a_scalar(xp):
    total = xp.ones(3).sum()
    np.asarray(total)[...] = 0
    assert float(total) == 3


def test_a_move_keeps_the_kind(xp):
    assert hash(xp.arange(3).sum().to_device("cpu")) == 3
    with pytest.raises(TypeError, match="unhashable"):
        hash(xp.asarray(3).to_device("cpu"))


@pytest.mark.parametrize("name", ["random", "normal", "exponential", "poisson"])
def test_a_draw_without_a_size_is_a_scalar(xp, name):
    draw = getattr(xp.random.default_rng(0), name)
    assert hash(value := draw()) == hash(value.item())
    with pytest.raises(TypeError, match="unhashable"):
        hash(draw(size=()))


def sixfold(x):
    """Six times the sum, if the operators bind anew."""
    total = first = 2 * x.sum()
    total += total
    return first + total


def test_scalars_bind_anew_inside_transforms(xp):
    x = xp.asarray(numbered((2, 3)))
    assert xp.grad(sixfold)(x).tolist() == [[6] * 3] * 2
    assert xp.vmap(sixfold)(x).tolist() == [36, 90]
    assert hash(xp.compile(sixfold)(x)) == 126
    assert xp.vmap(lambda element: operator.iadd(element, 1))(x[0]).tolist() == [2, 3, 4]
    assert xp.vmap(lambda element: round(element / 4, 1))(x[0]).tolist()[1] == 0.5
    with pytest.raises(TraceError, match="hash"):
        xp.vmap(lambda element: {element: 1})(x[0])


def test_a_transform_tells_a_scalar_argument_from_a_0d_array(xp):
    bump = xp.compile(lambda x: operator.iadd(x, 1))
    assert float(bump(xp.asarray([1.0])[0])) == 2
    with pytest.raises(TraceError):  # The caller's array would have to change.
        bump(xp.asarray(1.0))
