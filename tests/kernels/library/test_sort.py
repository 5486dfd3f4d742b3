import dataclasses
from unittest import mock

import mlx.core as mx
import numpy as np
import pytest
from kernel_checks import assert_same, assert_vmaps, edge_values, large, misaligned, strided

from mlxbackend.kernels.library import sort as sort_module
from mlxbackend.kernels.library.sort import argsort, sort
from mlxbackend.kernels.proof.samples import (
    DTYPES,
    PACKED,
    from_host,
    host,
    name,
    sample,
    stable_order,
)
from mlxbackend.kernels.runtime.arrays import ElementType
from mlxbackend.kernels.runtime.target import Target


def check_argsort(target, x, axis, descending=False):
    assert_same(argsort(target, x, axis, descending), stable_order(host(x), axis, descending))


def check_sort(target, x, axis, descending=False):
    expected = np.take_along_axis(host(x), stable_order(host(x), axis, descending), axis)
    assert_same(sort(target, x, axis, descending), expected)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("shape", [(9, 41), (3, 150), (4200,)], ids=["tiny", "tile", "long"])
@pytest.mark.parametrize("dtype", [*DTYPES, *PACKED], ids=name)
def test_every_dtype_sorts_stably_and_keeps_its_bits(target, dtype, shape, descending):
    check_sort(target, sample(dtype, shape), len(shape) - 1, descending)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("shape", [(9, 41), (3, 150), (4200,)], ids=["tiny", "tile", "long"])
@pytest.mark.parametrize("dtype", [mx.bool_, mx.float32, mx.complex64, *PACKED], ids=name)
def test_argsort_is_stable(target, dtype, shape, descending):
    check_argsort(target, sample(dtype, shape), len(shape) - 1, descending)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1,), 0),
        ((7,), 0),
        ((300, 1), 1),
        ((5, 64), 1),
        ((70, 65), 1),
        ((4096,), 0),
        ((3, 4097), 1),
        ((3, 70, 4), 1),
        ((5, 2, 3), 0),
        ((0,), 0),
        ((3, 0), 0),
    ],
    ids=name,
)
def test_any_axis_and_length(target, shape, axis):
    x = sample(mx.int32, shape)
    check_sort(target, x, axis)
    check_argsort(target, x, axis)


@pytest.mark.parametrize("rows", [1, 2])
def test_a_threadgroup_carries_its_offsets_from_tile_to_tile(target, monkeypatch, rows):
    monkeypatch.setattr(sort_module, "FULL_GRID", 1)
    check_argsort(target, sample(mx.float32, (rows, 13_001)), 1)


def test_a_large_array(target):
    x = sample(mx.float32, (large(target, 20_001, 2**24 + 4099),))
    order = stable_order(host(x), 0, descending=False)
    assert_same(argsort(target, x, 0, False), order)
    assert_same(sort(target, x, 0, False), host(x)[order])


@pytest.mark.parametrize("layout", [strided, misaligned])
def test_input_need_not_be_contiguous_or_aligned(target, layout):
    check_sort(target, layout(sample(mx.int32, (4200,))), 0)


def test_derivatives_follow_the_permutation(target):
    x = mx.array([[3.0, 1, 2, 1], [0, 9, 8, 7]])
    v = mx.array([[10.0, 20, 30, 40], [50, 60, 70, 80]])
    _, (vjp,) = mx.vjp(lambda x: sort(target, x, 1, True), [x], [v])
    assert_same(vjp, np.float32([[10, 30, 20, 40], [80, 50, 60, 70]]))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("dtype", PACKED, ids=name)
def test_edge_values_of_64_bits(target: Target, dtype: ElementType, descending: bool) -> None:
    x = from_host(np.stack([edge_values(dtype), edge_values(dtype)[::-1]], axis=1))
    check_sort(target, x, 0, descending)
    check_argsort(target, x, 0, descending)


@pytest.mark.parametrize("dtype", PACKED, ids=name)
def test_an_empty_packed_array_keeps_its_dtype(target: Target, dtype: ElementType) -> None:
    check_sort(target, sample(dtype, (3, 0)), 0)


@pytest.mark.parametrize("dtype", [mx.float64, mx.float32], ids=name)
def test_a_large_sort_waits_between_passes(target, monkeypatch, dtype):
    x, counts, one_pass = sample(dtype, (4200,)), [], sort_module._radix_pass

    def counting(*arguments):
        counts.append((result := one_pass(*arguments))[0])
        return result

    monkeypatch.setattr(sort_module, "_radix_pass", counting)
    evaluate = mock.Mock(wraps=target.evaluate)
    target = dataclasses.replace(target, evaluate=evaluate, traced=False)
    for size, waits in ((x.nbytes + 1, False), (x.nbytes, True)):
        monkeypatch.setattr(sort_module, "_LARGE", size)
        counts.clear()
        check_argsort(target, x, 0)
        awaited = [tuple(map(id, call.args)) for call in evaluate.call_args_list]
        assert [(id(one),) in awaited for one in counts[:-1]] == [waits] * (x.itemsize - 1)
        check_sort(target, x, 0)


@pytest.mark.parametrize("dtype", [mx.int32, *PACKED], ids=name)
@pytest.mark.parametrize("function", [sort, argsort])
def test_vmap(target, function, dtype):
    assert_vmaps(target, lambda x: function(target, x, 0, True), [sample(dtype, (5, 3, 2))], [1])
