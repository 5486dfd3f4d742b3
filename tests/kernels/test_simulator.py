"""The simulator runs Metal as a GPU would, and refuses what Apple's compiler would."""

import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest

from mlxbackend.kernels.runtime.errors import KernelCompileError, KernelFault
from mlxbackend.kernels.runtime.kernel import Kernel
from mlxbackend.kernels.simulator import compiler

MLX_METAL = Path(mx.__file__).parent / "include/mlx/backend/metal/kernels"
STAND_INS = compiler.HERE / "include"


def run(target, body, x=None, *, threads=1, group=64, dtype=mx.int32, header="", **options):
    """Run `body`, in which `i` is the thread's index, and return `out`."""
    x = mx.array(np.arange(64, dtype=np.int32)) if x is None else x
    source = f"uint i = thread_position_in_grid.x; {body}"
    kernel = Kernel("trial", ["x"], ["out"], source, header, atomic_outputs="init_value" in options)
    defaults = {
        "output_shapes": [(threads,)],
        "grid": (threads, 1, 1),
        "threadgroup": (group, 1, 1),
    }
    (out,) = kernel.launch(
        target, [x], output_dtypes=[dtype], template={"T": x.dtype}, **defaults | options
    )
    return out.tolist()


def test_thread_attributes_in_three_dimensions_with_partial_groups(simulator):
    body = """
        uint3 p = thread_position_in_grid, n = threads_per_threadgroup;
        device int* row = out + 4 * ((p.z * threads_per_grid.y + p.y) * threads_per_grid.x + p.x);
        row[0] = threadgroup_position_in_grid.y;
        row[1] = n.x * n.y * n.z;
        row[2] = thread_index_in_threadgroup;
        row[3] = thread_position_in_threadgroup.x + 10 * threadgroups_per_grid.x;"""
    out = run(simulator, body, output_shapes=[(3, 4, 5, 4)], grid=(5, 4, 3), threadgroup=(2, 3, 2))
    for z, y, x in np.ndindex(3, 4, 5):
        width, height, depth = 2 if x < 4 else 1, 3 if y < 3 else 1, 2 if z < 2 else 1
        index = (z % 2 * height + y % 3) * width + x % 2
        assert out[z][y][x] == [y // 3, width * height * depth, index, x % 2 + 30]


def computed(simulator, expression, values):
    body = f"float v = x[i]; out[i] = {expression};"
    x = mx.array(np.float32(values))
    return np.array(run(simulator, body, x, threads=x.size, dtype=mx.float32))


def test_subnormal_operands_and_results_are_zero_in_a_kernel_alone(simulator):
    assert computed(simulator, "v * 0x1p30f", [2.0**-140, 2.0**-120]).tolist() == [0, 2.0**-90]
    assert computed(simulator, "v * 0x1p-30f", [2.0**-110, 2.0**-90]).tolist() == [0, 2.0**-120]
    assert np.float32(2.0**-140) * np.float32(2.0**30) == 2.0**-110


def test_a_product_is_not_rounded_before_it_is_added(simulator):
    assert computed(simulator, "v * v - 1.0f", [1 + 2.0**-13]) == 2.0**-12 + 2.0**-26


@pytest.mark.parametrize("name", ["exp", "log", "sin", "cos", "sqrt"])
def test_a_function_is_rough_unless_it_is_called_precise(simulator, name):
    x = np.linspace(0.9, 3, 64, dtype=np.float32)
    exact = getattr(np, name)(x.astype(float))
    ulp = np.spacing(np.abs(exact).astype(np.float32))
    errors = {
        space: np.abs(computed(simulator, f"{space}{name}(v)", x) - exact)
        for space in ("precise::", "fast::", "")
    }
    assert np.all(errors["precise::"] <= ulp)
    assert np.any(errors["fast::"] > 1.5 * ulp) and np.all(errors["fast::"] < 2.0**-13)
    np.testing.assert_array_equal(errors[""], errors["fast::"])


def test_simd_functions_in_a_full_and_a_partial_simd_group(simulator):
    expressions = {
        "simd_sum(v)": lambda v: np.full_like(v, v.sum()),
        "simd_max(v)": lambda v: np.full_like(v, v.max()),
        "simd_prefix_exclusive_sum(v)": lambda v: v.cumsum() - v,
        "simd_prefix_inclusive_sum(v)": np.cumsum,
        "simd_shuffle_up(v, 3)": lambda v: np.r_[v[:3], v[:-3]],
        "simd_shuffle_xor(v, 1)": lambda v: v.reshape(-1, 2)[:, ::-1].ravel(),
        "simd_shuffle(long(v) << 40, 2) >> 40": lambda v: np.full_like(v, v[2]),
        "simd_vote::vote_t(simd_ballot(v % 32 < 3))": lambda v: np.full_like(v, 7),
        "simd_any(v == 35)": lambda v: np.full_like(v, 35 in v),
    }
    body = "int v = x[i];" + "".join(
        f"out[{k} * 40 + i] = {e};\n" for k, e in enumerate(expressions)
    )
    out = run(simulator, body, threads=40, output_shapes=[(len(expressions), 40)])
    for row, reference in zip(out, expressions.values(), strict=True):
        assert row == [*reference(np.arange(32)), *reference(np.arange(32, 40))]


@pytest.mark.parametrize(
    "dtype", [mx.bool_, mx.int8, mx.uint64, mx.float16, mx.bfloat16, mx.complex64], ids=str
)
@pytest.mark.parametrize("size", [7, 8])
def test_each_type_moves_through_each_address_space(simulator, dtype, size):
    x = mx.astype(mx.array(np.arange(size) * 3), dtype, stream=simulator.stream)
    header = "#define SHARED threadgroup\ntemplate <typename T> struct Pair { T value; uint at; };"
    body = """
        SHARED Pair<T> pairs[8], spare[2][4];
        pairs[i] = Pair<T>{i < 8 ? x[i] : T(0), i};
        threadgroup_barrier(mem_flags::mem_threadgroup);
        const Pair<T> other = pairs[threads_per_grid.x - 1 - i];
        out[i] = other.value + x[0];"""
    assert run(simulator, body, x, threads=size, dtype=dtype, header=header) == x.tolist()[::-1]


@pytest.mark.parametrize("dtype", [mx.float16, mx.bfloat16], ids=str)
def test_narrow_floats_round_after_each_operation(simulator, dtype):
    stream = simulator.stream
    x = mx.astype(mx.array(np.random.default_rng(0).normal(size=64)), dtype, stream=stream)
    expected = mx.subtract(mx.square(x, stream=stream), x, stream=stream).tolist()
    assert run(simulator, "out[i] = x[i] * x[i] - x[i];", x, threads=64, dtype=dtype) == expected


def test_limits(simulator):
    body = """
        out[0] = numeric_limits<half>::max(); out[1] = numeric_limits<float>::epsilon();
        out[2] = Limits<bfloat16_t>::min; out[3] = numeric_limits<long>::min();
        out[4] = Limits<uint8_t>::max; out[5] = numeric_limits<bfloat>::lowest();"""
    expected = [65504, 2.0**-23, -np.inf, -(2.0**63), 255, mx.finfo(mx.bfloat16).min]
    assert run(simulator, body, dtype=mx.float32, output_shapes=[(6,)]) == expected


def test_thread_orders_differ_and_repeat(simulator):
    body = "atomic_store_explicit(out + 1 + i, atomic_fetch_add_explicit(out, 1, R), R);"
    options = {"header": "#define R memory_order_relaxed", "output_shapes": [(257,)]}
    forward, reverse, shuffled, again = (
        run(replace(simulator, order=order), body, threads=256, init_value=0, **options)[1:]
        for order in ("forward", "reverse", "shuffled", "shuffled")
    )
    assert forward == reverse[::-1] == sorted(shuffled) == list(range(256))
    assert shuffled == again not in (forward, reverse)


def test_memory_that_was_never_written_holds_junk(simulator):
    body = "threadgroup uint s; if (i == 0) s = 0; if (i == 1) out[1] = s;"
    out = run(replace(simulator, order="forward"), body, threads=2, group=1, dtype=mx.uint32)
    assert out == [0xCDCDCDCD] * 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("out[i + 1] = 1;", r"thread \(63, 0, 0\) wrote outside .* out\[64\]"),
        ("for (int k = 0, n = x[63] + 2; k < n; k++) out[k] = 0;", "wrote outside"),
        ("out[long(x[1]) << 40] = 1;", "wrote outside"),
        ("out[i] = x[int(i) - 1];", r"thread \(0, 0, 0\) read outside .* x\[-1\]"),
        ("((device int*)x)[i] = 1;", "wrote into the input x"),
        ("threadgroup int s[64]; threadgroup int* p = s; p[i + 1] = 1;", "wrote outside"),
        ("int own[4] = {}; out[i] = own[x[4]];", "indexed an array out of its bounds"),
        ("if (i) threadgroup_barrier(mem_flags::mem_none);", "wait at a barrier"),
        ("if (i % 2) out[i] = simd_sum(1);\nelse out[i] = simd_max(1);", "another simd_"),
        ("threadgroup int a[5000], b[5000]; out[i] = a[i] + b[i];", "32 KB"),
        ("out[i] = 1 / x[i];", "divided an integer by zero"),
        ("out[i] = (INT_MIN + x[0]) % -x[1];", "the smallest integer by -1"),
        ("while (*(volatile device int*)out) {}", "no thread may wait for another"),
    ],
)
def test_undefined_behaviour_is_a_fault(simulator, body, message):
    with pytest.raises(KernelFault, match=f"kernel trial: .*{message}"):
        run(simulator, body, threads=64)
    assert run(simulator, "out[0] = 7;") == [7]


TABLE = "constant int SQUARES[4] = {0, 1, 4, 9};"


def test_a_constant_table_is_read_in_any_order(simulator):
    x = mx.array([2, 0, 3, 1, 3, 0])
    out = run(simulator, "out[i] = SQUARES[x[i]];", x, threads=6, header=TABLE)
    assert out == [4, 0, 9, 1, 9, 0]


@pytest.mark.parametrize("side", ["+", "-"])
def test_a_wild_read_after_one_of_a_constant_table_is_a_fault(simulator, side):
    body = f"constant int* p = SQUARES; out[0] = p[x[3]]; out[0] += *(p {side} (long(x[1]) << 30));"
    with pytest.raises(KernelFault, match="read outside its buffers"):
        run(simulator, body, header=TABLE)


def test_the_constant_table_of_the_previous_kernel_is_out_of_bounds(simulator):
    body = "out[0] = SQUARES[x[3]]; out[1] = ulong(&SQUARES[1]);"
    last, address = run(simulator, body, dtype=mx.uint64, header=TABLE, output_shapes=[(2,)])
    assert last == 9
    with pytest.raises(KernelFault, match="read outside its buffers"):
        run(simulator, "out[0] = *(constant int*)x[0];", mx.array([address], mx.uint64))


@pytest.mark.parametrize(
    "code",
    [
        "double d = 1;",
        "long long n = 1;",
        "out[0] = 1ull;",
        "out[0] = std::min(1, 2);",
        "auto f = [&](int a) { return a; };",
        "const int* p = x;",
        "const T& r = x[0];",
        "out[0] = *reinterpret_cast<const uint*>(x);",
        "constant int* p = x;",
        "thread int* p = out;",
        "threadgroup int s[2]; device int* p = s;",
        "threadgroup float s[8193];",
        "static int n;",
        "int n[x[1]];",
        "int kernel;",
        "simd_sum(long(1));",
        "simd_shuffle_xor(ulong(1), 1);",
        "simd_sum(true);",
        "threadgroup atomic<long> a;",
        "threadgroup atomic_float a; atomic_fetch_add_explicit(&a, 1, memory_order_relaxed);",
        "atomic_fetch_add_explicit(out, 1, memory_order_relaxed);",
        "metal::log1p(1.0f);",
        "metal::hypot(1.0f, 1.0f);",
        "expm1(1.0f);",
        "erf(1.0f);",
        "max(1.0f, 2);",
        "min(1u, 2);",
        "bfloat16_t b = 1.0f;",
        "bool b = complex64_t(1) != complex64_t(2);",
    ],
)
def test_what_metal_refuses_is_refused(simulator, code):
    with pytest.raises(KernelCompileError, match=r"(?s)kernel trial .*source:2:"):
        run(simulator, f"\n{code}")


@pytest.mark.parametrize(
    "header",
    [
        "constexpr int N = 1;",
        "void f() { threadgroup int s[2]; }",
        "#include <cmath>",
        "int f(int&);",
    ],
)
def test_what_metal_refuses_in_a_header_is_refused(simulator, header):
    with pytest.raises(KernelCompileError, match="line 1 of its header"):
        run(simulator, "", header=header)


def test_the_constant_address_space_holds_small_inputs(simulator):
    body = "const device int* p = x; out[0] = p[0];"
    assert run(simulator, body, mx.array([5] * 8)) == [5]
    with pytest.raises(KernelCompileError, match="line 1 of its source"):
        run(simulator, body, mx.array([5] * 7))


def test_valid_metal_that_resembles_the_refused(simulator):
    header = """
        #include <metal_stdlib>
        // A comment may say double, and so may dead code.
        #ifndef __METAL_VERSION__
        double* nothing;
        #endif
        constant int TABLE[3] = {10, 20, 30};
        struct Counter {
          int n;
          void add(const thread int& k) thread { n += k; }
        };
        void twice(thread int* n) { *n *= 2; }"""
    body = """
        int local = int(x[1]) * TABLE[x[2]] & 0xff;
        twice(&local);
        Counter counter = {local};
        counter.add(int(hypot(3.0, 4.0) + log1p(0.0f)));
        out[0] = counter.n + as_type<uint2>(ulong(uint2(i, 2).y) << 32).y + sizeof(T) * 0;"""
    assert run(simulator, body, header=header) == [67]


def test_mlx_s_own_metal_functions_compile_and_agree_with_mlx(simulator):
    text = "".join((MLX_METAL / name).read_text("utf-8") for name in ("expm1f.h", "erf.h"))
    header = re.sub(r'#pragma once|#include ".*', "", text)
    x = mx.array(np.linspace(-3, 3, 64))
    out = run(simulator, "out[i] = erf(x[i]);", x, threads=64, dtype=mx.float32, header=header)
    np.testing.assert_allclose(out, mx.erf(x, stream=simulator.stream).tolist(), rtol=1e-5)


#: In the Metal Shading Language, though none of the headers that MLX ships calls them.
NOT_USED_BY_MLX = {
    "atomic_exchange_explicit",
    "atomic_fetch_sub_explicit",
    "atomic_fetch_xor_explicit",
    "clz",
    "ctz",
    "mulhi",
    "popcount",
    "sign",
    "simd_and",
    "simd_ballot",
    "simd_broadcast_first",
    "simd_is_first",
    "simd_or",
}


def functions_of(*files):
    """The functions that stand-in headers define, as the preprocessor expands them."""
    clang = compiler.find_compiler().clang
    command = [*clang, "-x", "c++", "-E", "-P", "-w", *(str(STAND_INS / name) for name in files)]
    code = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    names = re.findall(r"[\w>] (\w+)\([^(){};]*(?:\(\))?\) \{", code)
    return {name for name in names if not name.startswith("sim_")}


def called_in(paths):
    code = "".join(path.read_text("utf-8") for path in paths)
    return set(re.findall(r"(\w+)\s*[(<]", re.sub(r"(?s)//.*?\n|/\*.*?\*/", "", code)))


def test_each_built_in_is_one_that_mlx_s_kernels_call(simulator):
    helpers = functions_of("fast_math.h") | {"fold", "is_simd_scalar", "is_simd_value"}
    ours = functions_of("math.h", "threads.h") - helpers
    assert {"exp", "simd_sum", "atomic_load_explicit", "threadgroup_barrier"} < ours
    assert ours - called_in(MLX_METAL.rglob("*.h")) == NOT_USED_BY_MLX
    # MLX has to define these itself, so Metal lacks them.
    assert not ours & {"log1p", "hypot", "expm1", "erf", "erfinv"}


def test_each_utility_is_one_that_mlx_puts_before_a_custom_kernel(simulator):
    ours = functions_of("mlx_utils.h") - {"extreme"}
    assert {"log1p", "elem_to_loc"} < ours <= called_in([MLX_METAL / "utils.h"])


def test_it_works_inside_grad(simulator):
    def scaled(x):
        x_only = mx.stop_gradient(x, stream=simulator.stream)
        (factor,) = run(simulator, "out[0] = 2 * x[0];", x_only, dtype=mx.float32)
        return mx.sum(mx.multiply(x, factor, stream=simulator.stream), stream=simulator.stream)

    assert mx.grad(scaled)(mx.array([3.0])).tolist() == [6.0]


@pytest.mark.parametrize("transform", [mx.compile, mx.vmap])
def test_it_says_that_it_cannot_be_traced(simulator, transform):
    with pytest.raises(RuntimeError, match=r"kernel trial: .* inside compile or vmap"):
        transform(lambda x: run(simulator, "out[0] = x[0];", x))(mx.array([[1], [2]]))


def in_fresh_process(**environment):
    script = """if True:
        import mlx.core as mx
        from mlxbackend.kernels import simulator
        from mlxbackend.kernels.runtime import kernel, target
        print(simulator.available(), flush=True)
        sim = target.Target("metal", mx.default_stream(mx.cpu), simulated=True)
        sizes = dict(output_shapes=[()], grid=(1, 1, 1), threadgroup=(1, 1, 1))
        one = kernel.Kernel("one", [], ["out"], "out[0] = 1;")
        print(one.launch(sim, [], output_dtypes=[mx.int32], **sizes)[0].item())
    """
    return subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | environment,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )


def test_a_second_process_builds_nothing(simulator, tmp_path):
    def libraries():
        assert in_fresh_process(MLXBACKEND_CACHE_DIR=str(tmp_path)).stdout.split() == ["True", "1"]
        return {path.name: path.stat().st_ino for path in (tmp_path / "simulator").iterdir()}

    first = libraries()
    assert len(first) == 3  # The runtime, the prelude and the kernel.
    assert libraries() == first


def test_without_a_compiler_the_error_says_what_to_install(simulator, tmp_path):
    result = in_fresh_process(MLXBACKEND_CLANG=str(tmp_path / "absent"))
    assert result.stdout.split() == ["False"]
    assert "pip install ziglang" in result.stderr


def test_truncated_files_of_the_cache_are_built_again(simulator, tmp_path):
    for _ in range(2):
        result = in_fresh_process(MLXBACKEND_CACHE_DIR=str(tmp_path))
        assert result.stdout.split() == ["True", "1"], result.stderr
        for path in (tmp_path / "simulator").iterdir():
            os.truncate(path, path.stat().st_size // 2)
