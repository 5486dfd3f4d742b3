import numpy as np
import pytest
from every_route import assert_same
from like_numpy import agrees, f32, inf, nan, refuses, sample, strided


def solves_as_numpy(xp, a, b, **options):
    ours = xp.linalg.lstsq(xp.asarray(a), xp.asarray(b), **options)
    assert_same(ours, np.linalg.lstsq(a, b, **options), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128", "int32"])
def test_lstsq_solves_tall_wide_and_empty_systems(xp, dtype):
    for rows, columns in [(6, 3), (3, 5), (3, 3), (0, 2), (2, 0)]:
        for sides in [(), (2,), (0,)]:
            solves_as_numpy(xp, sample((rows, columns), dtype), sample((rows, *sides), dtype))


def test_lstsq_cuts_small_singular_values(xp):
    a = f32([[1, 0], [0, 1e-3], [0, 0]])
    for rcond in (None, -1, 0.01):
        solves_as_numpy(xp, a, np.ones(3), rcond=rcond)


def test_lstsq_raises_as_in_numpy(xp):
    for a, b in [((3, 2), 2), (3, 3), ((1, 3, 2), 3), ((3, 2), (3, 1, 1))]:
        refuses(xp, np.linalg.LinAlgError, "linalg.lstsq", sample(a), sample(b))
    with pytest.raises(np.linalg.LinAlgError):
        xp.linalg.lstsq(xp.asarray([[nan, 1], [1, 2]]), xp.ones(2))


@pytest.mark.parametrize("order", [None, 0, 1, 2, -1, 3.5, inf, -inf])
def test_norm_along_one_axis_is_a_vector_norm(xp, order):
    agrees(xp, "linalg.norm", sample(5), order)
    agrees(xp, strided("linalg.norm"), sample((3, 4)), order, 0, True)


@pytest.mark.parametrize("order", [None, "fro", "nuc", 1, -1, 2, -2, inf, -inf])
def test_norm_along_two_axes_is_a_matrix_norm(xp, order):
    agrees(xp, "linalg.norm", sample((3, 4), "float64"), order)
    agrees(xp, "linalg.norm", sample((2, 3, 4), "float64"), order, (2, 0), True)


def test_norm_is_flat_by_default(xp):
    for x in (sample((2, 3, 4)), sample((2, 2), "int32"), sample(3, "complex64"), f32(-2), f32([])):
        agrees(xp, "linalg.norm", x, keepdims=True)


def test_norm_raises_as_in_numpy(xp):
    for shape, order in [(3, "fro"), ((2, 2), 3), ((2, 2), "best"), ((2, 2, 2), 2)]:
        refuses(xp, ValueError, "linalg.norm", sample(shape), order)
