"""Calls of each of NumPy's functions, as text, and generated operands for them."""

import warnings

import numpy as np

#: By the names of functions. `f` is the function, and `operands` makes the other variables.
_ROWS = {
    "sum prod nansum nanprod":
        "f(a); f(a, 0); f(t, (0, 2), keepdims=True); f(a, 1, initial=2, where=m); "
        "f(a, 0, None, v * 1)",
    "max min amax amin":
        "f(a); f(t, 1); f(a, 0, keepdims=True); f(a, 1, initial=1, where=m); "
        "f(a[:0], 0, initial=1)",
    "mean": "f(a); f(t, (0, 2)); f(a, 1, complex); f(a, where=m | ~m[0])",
    "var std":
        "f(a); f(a, 0, ddof=1); f(t, 1, keepdims=True); f(a, where=m | ~m[0]); "
        "f(a, 1, mean=np.mean(a, 1, keepdims=True))",
    "all any": "f(a); f(a, 0); f(a, 1, where=m)",
    "argmax argmin nanargmax nanargmin count_nonzero": "f(a); f(t, 1); f(a, 0, keepdims=True)",
    "nanmax nanmin nanmean nanvar nanstd median nanmedian ptp":
        "f(a); f(t, 1); f(a, 0, keepdims=True)",
    "cumsum cumprod nancumsum nancumprod": "f(a); f(t, 1)",
    "cumulative_sum cumulative_prod": "f(v); f(a, axis=1, include_initial=True)",
    "quantile nanquantile": "f(a, 0.3); f(a, [0.1, 0.5], 1)",
    "percentile nanpercentile": "f(a, 30); f(a, [10, 50], 0, method='lower')",
    "average":
        "f(a); f(a, 1, p); f(a, 0, returned=True); f(a, weights=abs(b) + 1, returned=True); "
        "f(t, (2, 1), abs(t[0]).T + 1)",
    "cov":
        "f(a); f(v); f(a, b); f(a, rowvar=False, bias=True); f(v, w, ddof=0); "
        "f(a, fweights=k + 1); f(a, aweights=p, fweights=k + 1)",
    "corrcoef": "f(s); f(v + p, w - p); f(s, rowvar=False)",
    "histogram": "f(a.real); f(a.real, 4, (-3, 5)); f(p, [-9, 0, 1, 9], weights=v * 1)",
    "histogram_bin_edges": "f(a.real, 4)",
    "histogram2d":
        "f(v.real, w.real); f(v.real, p, (2, 3), [(-9, 9), (-9, 9)], True); "
        "f(v.real, w.real, [-9, 0, 1, 9], weights=p)",
    "histogramdd":
        "f(a.real.T, 2); f([v.real, w.real, p], (2, [-9, 0, 9], 3), density=True); f(v.real, 3)",
    "digitize": "f(a, [-1, 0, 2]); f(a, [2, 0, -1], True)",
    "bincount": "f(k); f(k, p, 7)",
    "sort argsort": "f(a, stable=True); f(a, 0, 'stable'); f(t, None, 'stable')",
    "partition": "f(a, 2)[:, 2]; f(t, 5, None)[5]",
    "argpartition": "v[f(v, 1)[1]]",
    "lexsort": "f((v, k // 2)); f(a); f((b, m), 0)",
    "sort_complex": "f(v)",
    "searchsorted": "f(np.sort(v), a); f(v, w, 'right', np.argsort(v))",
    "unique":
        "f(a); f(np.tile(v, 2), True, True, True); f(np.tile(a, (2, 1)), True, True, True, 0); "
        "f(t, axis=1); f(np.append(v, [np.nan] * 2), return_counts=True)",
    "unique_values": "np.sort(f(a))",
    "unique_all unique_counts unique_inverse": "f(np.tile(v, 2))",
    "isin": "f(a, a[0]); f(a, v, False, True)",
    "union1d setdiff1d setxor1d": "f(a, a[0]); f(v, b)",
    "intersect1d": "f(a, a[::2]); f(a, a[::-1, :2], return_indices=True)",
    "nonzero flatnonzero argwhere": "f(a); f(m); f(t)",
    "where": "f(m, a, b); f(m, v, 0); f(m)",
    "extract": "f(m, a)",
    "compress": "f(m[0], a, 1); f([0, 1, 1], a)",
    "choose": "f(k % 2, [v, w]); f(k, [a, 1], mode='wrap'); f(k - 1, a, mode='clip')",
    "select": "f([m, ~m[0]], [a, v], 7)",
    "piecewise": "f(a, [m, ~m[0] & ~m], [lambda x: x * x, 1, lambda x: x + x]); f(v, m[0], [1])",
    "take": "f(a, k); f(a, k + 3, 1, mode='wrap'); f(a, k - 2, 0, mode='clip'); f(v, 2)",
    "take_along_axis": "f(a, np.argsort(m, stable=True), 1); f(a, k, None)",
    "put_along_axis": "f(a, k[:3, None], 1, 1)",
    "put": "f(a, [0, -1, 7], v[:2]); f(a.T, [3, 40], 1, 'wrap')",
    "putmask place": "f(a, m, v[:2]); f(a.T, m.T, [1])",
    "copyto": "f(a, v); f(b, a[::-1], where=m); f(t, True)",
    "fill_diagonal": "f(a, 1); f(b.T, v[:2], True); f(t[:2, :2, :2], 0)",
    "nan_to_num": "f(a / 0.0); f(a, False)",
    "clip": "f(a, -1, 2); f(a, v, None); f(a, a_min=v, a_max=w)",
    "round around": "f(a * 1); f(a * 3, 1); f(a * 7, -1)",
    "fix angle sinc i0 iscomplex isreal isposinf isneginf real imag real_if_close": "f(a); f(v[0])",
    "isclose allclose array_equal array_equiv": "f(a, b); f(a, a); f(a, a[0])",
    "dot inner": "f(a, v); f(v, w); f(t, v); f(a, 2); f(s, s)",
    "vdot outer kron": "f(v, w); f(a, b)",
    "tensordot": "f(a, b); f(t, v, 1); f(a, t, ([0], [1]))",
    "matmul": "f(a, b.T); f(t, v)",
    "vecdot": "f(a, v)",
    "matvec": "f(t, v)",
    "vecmat": "f(v, t.mT)",
    "cross": "f(a[:, :3], v[:3]); f(a, b, axis=0)",
    "einsum": "f('ij,kj', a, b); f('ii->i', s); f('ij->ji', a); f('ijk->j', t)",
    "trace": "f(a); f(t, 1, 1, 2)",
    "convolve correlate":
        "f(v, w[:3]); f(v, w[:2], 'same'); f(v[:2], w, 'same'); f(v[:4], w, 'full'); "
        "f(v[:2], w, 'valid')",
    "diff": "f(a); f(t, 2, 1); f(v, 1, -1, w[:1], w)",
    "ediff1d": "f(a); f(v, w[:2], w[0])",
    "gradient":
        "f(a); f(v, 2.0); f(a, np.cumsum(p), axis=1); f(a, 2, np.cumsum(p), edge_order=2); "
        "f(t, axis=(2, 0))",
    "trapezoid": "f(a); f(a, np.cumsum(p)); f(a, dx=2, axis=0); f(a, b, axis=0)",
    "interp":
        "f(a.real, np.cumsum(p) - 2, v); f(p, k.cumsum() + p.cumsum(), v, 1, 2); "
        "f(p * 9, np.cumsum(p), v, period=3); f(0.5, [0, 1], v[:2])",
    "unwrap": "f(a * 3); f(a, axis=0, period=4); f(v, 2.5, period=3)",
    "polyval": "f(v, a); f([1, 2], v[0])",
    "polyadd polysub polymul": "f(v, w[:3]); f([0, 2], v)",
    "polyder": "f(v); f(v, 2)",
    "polyint": "f(v); f(v, 2, [1, 2])",
    "polyfit":
        "f(np.cumsum(p), v, 2); f(np.cumsum(p), a.T, 1, w=p, cov=True); "
        "f(np.cumsum(p), v, 1, full=True)",
    "array copy": "f(a); f(a.T, order='C'); f(a, order='F'); f(t[:, ::2])",
    "asarray asanyarray": "f(a); f(a, complex); f(a, None, 'F'); f([v, w])",
    "ascontiguousarray asfortranarray": "f(a); f(a.T); f(v[::2])",
    "asarray_chkfinite": "f(a)",
    "astype": "f(a, complex); f(a, a.dtype, copy=False)",
    "zeros ones": "f(3, a.dtype); f((2, 3), a.dtype, 'F')",
    "empty": "f((2, 3), a.dtype).shape",
    "empty_like": "f(a).shape",
    "full": "f((2, 5), v); f(3, 1, a.dtype); f((2, 5), v, order='F')",
    "zeros_like ones_like": "f(a); f(a, int, shape=(2, 2)); f(a.T, order='K')",
    "full_like": "f(a, 1)",
    "arange": "f(5); f(2, 9, 3); f(0.1, 2, 0.3, float); f(stop=3)",
    "linspace":
        "f(0, 1, dtype=float); f(v, p, 3); f(p, 2, 4, False, True, float, 1); "
        "f(0, 10, 4, dtype=int)",
    "logspace": "f(0, 2, 3, dtype=float); f(p, 2, 3, False, 2.0, axis=1); f(p, 2, 3, base=p)",
    "geomspace": "f(p, 9, 4); f(-p, -9, 3, False, axis=-1); f(p * 1j, 2, 3)",
    "eye tri": "f(3, dtype=a.dtype); f(2, 4, 1, a.dtype)",
    "identity": "f(3, a.dtype)",
    "indices": "f((2, 3)); f((2, 3), a.dtype, True)",
    "fromfunction": "f(lambda i, j: i * 2 + j, (2, 3), dtype=int)",
    "meshgrid": "f(v, w[:2]); f(v, w, k, indexing='ij', sparse=True); f(v, w, copy=False)",
    "bartlett blackman hamming hanning": "f(5); f(1); f(0); f(6)",
    "kaiser": "f(7, 3.0); f(4, 25)",
    "vander": "f(v); f(v, 3, True)",
    "diag": "f(v); f(a, 1); f(v, -2)",
    "diagflat": "f(a); f(v, 1)",
    "tril triu": "f(a); f(t, -1); f(v, 1)",
    "diagonal": "f(a); f(t, 1, 2, 1)",
    "reshape": "f(a, -1); f(a.T, (3, 5)); f(a, (5, 3), 'F'); f(t[:, 1], (2, 5, 1))",
    "ravel":
        "f(a); f(a.T); f(a.T, 'F'); f(a.T, 'K'); f(t.transpose(1, 0, 2), 'K'); "
        "f(a[:, ::2], 'A')",
    "transpose permute_dims": "f(t); f(t, (1, 0, 2))",
    "matrix_transpose fliplr flipud unstack atleast_1d atleast_2d atleast_3d": "f(a); f(t); f(v)",
    "swapaxes moveaxis rollaxis": "f(t, 0, 2); f(t, -1, 1)",
    "squeeze": "f(t[:1]); f(t[:, :1], 1)",
    "expand_dims flip": "f(a, 0); f(t, (0, 2))",
    "rot90": "f(a); f(t, 2); f(t, -1, (2, 1)); f(a, 4)",
    "roll": "f(a, 2); f(a, (1, -2), (0, 1))",
    "tile": "f(v, 2); f(a, reps=(2, 1, 2))",
    "repeat": "f(a, 2); f(a, k, 1)",
    "resize": "f(a, (4, 5)); f(v, 2)",
    "pad": "f(a, 1); f(a, (1, 2), 'edge')",
    "trim_zeros": "f(np.pad(v, 2)); f(np.pad(a, 1), 'f'); f(np.pad(a, 1), 'b', 1); f(v * False)",
    "broadcast_to": "f(v, (2, 5))",
    "broadcast_arrays": "f(a, v)",
    "concat concatenate": "f([a, b]); f((a, t[0]), 1); f([a, v], None); f([v, k], dtype=complex)",
    "stack": "f([a, b]); f((v, w), 1); f([v, w], 0, t[0, :2])",
    "hstack vstack dstack column_stack": "f([a, b]); f((v, w)); f([v[0], 1])",
    "block": "f([[a, b], [v, w]]); f([v, 1]); f(a); f([[[v]], [[w]]])",
    "append": "f(a, v); f(a, b, 1)",
    "delete": "f(a, 1); f(a, [0, -1], 1); f(a, slice(None, None, 2), 0); f(v, m[0]); f(v, [])",
    "insert":
        "f(a, 1, 1); f(a, 1, v[:3], 1); f(a, [1], a[:, :2], 1); f(v, [3, 0, 3], w[:3]); "
        "f(v, slice(1, 4, 2), 1); f(a, -1, v, 0)",
    "array_split": "f(v, 3); f(a, [1, 9], 1)",
    "split vsplit": "f(a, 3); f(t, [1])",
    "hsplit": "f(v, 5); f(t, [1, 2])",
    "dsplit": "f(t, [2])",
    "apply_along_axis": "f(np.sum, 0, a); f(np.diag, 1, a)",
    "apply_over_axes": "f(np.sum, t, [0, 2])",
    "ix_": "f(k, m[0])",
    "diag_indices tril_indices triu_indices": "f(3); f(4, 2)",
    "diag_indices_from tril_indices_from triu_indices_from": "f(s)",
    "mask_indices": "f(3, np.triu, 1)",
    "unravel_index": "f(k, (2, 3)); f(k * 4, (2, 3, 4), 'F'); f(5, (2, 3))",
    "ravel_multi_index": "f((k, k), (5, 6)); f((k, k - 2), (3, 3), ('clip', 'wrap'), 'F')",
    "packbits": "f(m); f(m, 0, 'little'); f(np.tile(k, 3), -1)",
    "unpackbits":
        "f(k.astype('uint8') * 50); f(k.astype('uint8')[None], 0, 3, 'little'); "
        "f(k.astype('uint8'), count=-3); f(k.astype('uint8'), count=50)",
    "shape ndim size isscalar iscomplexobj isrealobj isfortran": "f(a); f(a.T); f(v[0])",
    "shares_memory may_share_memory": "f(a, a[1]); f(a, b)",
    "frexp modf":
        "f(a); f(np.asarray([0, -np.inf, np.nan, 1e-40, 3e38], 'float32')); "
        "f(np.asarray(p * 1e-320))",
    "reciprocal": "f(np.where(a == 0, a + 1, a))",
    "divmod": "f(a, v + 20)",
    "ldexp":
        "f(a, k - 2); f(p, [-1080, -1074, -1030, 1023, 5000]); f(p * 1e-320, [2000] * 5); "
        "f(3, k)",
    "fft.fft fft.ifft fft.rfft fft.ihfft": "f(a); f(v, 8); f(a, 4, 0, 'ortho')",
    "fft.irfft fft.hfft": "f(a * 1j); f(v + 1j, 8); f(a * 1j, 4, 0, 'ortho')",
    "fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2 fft.fftn fft.ifftn fft.rfftn fft.irfftn":
        "f(t); f(t, (4, 4), (0, 1))",
    "fft.fftshift fft.ifftshift": "f(a); f(t, 1)",
    "fft.fftfreq fft.rfftfreq": "f(5); f(6, 0.5)",
    "linalg.cholesky linalg.det linalg.inv linalg.slogdet linalg.svdvals": "f(h)",
    "linalg.eigvalsh": "f(h); f(np.triu(h), 'U')",
    "linalg.eigh": "f(h)[0]; abs(f(np.triu(h), 'U')[1])",
    "linalg.svd": "f(a)[1]; f(a, compute_uv=False); f(h, hermitian=True).S",
    "linalg.qr": "abs(f(h).Q); abs(f(h, 'r'))",
    "linalg.solve linalg.tensorsolve": "f(h, v)",
    "linalg.lstsq": "f(h[:, :3], v)",
    "linalg.pinv": "f(h[:3]); f(h, 1e-3, True)",
    "linalg.matrix_rank": "f(h); f(h, 1e9)",
    "linalg.cond": "f(h); f(h, 1); f(h, -2); f(h * 0, 'fro')",
    "linalg.tensorinv": "f(h, 1)",
    "linalg.matrix_power": "f(s, 3)",
    "linalg.multi_dot": "f([a, s, b.T]); f([v, s, s, w])",
    "linalg.norm": "f(a); f(a, 1, 0); f(a, 'fro')",
    "linalg.matrix_norm linalg.vector_norm linalg.trace linalg.diagonal "
    "linalg.matrix_transpose":
        "f(t)",
    "linalg.outer linalg.vecdot linalg.matmul": "f(v, w)",
    "linalg.cross": "f(v[:3], w[:3])",
    "linalg.tensordot": "f(a, b)",
}  # fmt: skip
_OF_ONE = "f(a); f(a.T[::2]); f(v[0]); f(a, np.zeros(a.shape, complex), where=m)"
_OF_TWO = (
    "f(a, v); f(2, v); f(v[0], a); f(a, k); f(a, b, np.zeros(a.shape, complex), where=m); "
    "f(v, w, dtype=complex)"
)
_FOLDS = (
    "f.reduce(a); f.reduce(t, (0, 2)); f.reduce(a, 1, initial=1, where=m); "
    "f.accumulate(a, 1); f.reduceat(a, [0, 3, 1], 1); f.outer(v, w); f.at(v, k, w); "
    "f.at(a, (k % 3, 1), a[0, 0])"
)
#: Of each way in which a ufunc's methods are computed, one or two.
_FOLDED = "add multiply maximum logical_and logical_xor fmin bitwise_and hypot gcd subtract"

CALLS = {name: text for names, text in _ROWS.items() for name in names.split()}
for _name, _value in vars(np).items():
    if isinstance(_value, np.ufunc) and _name not in CALLS and _name != "isnat":
        CALLS[_name] = _OF_ONE if _value.nin == 1 else _OF_TWO
CALLS |= {name: f"{CALLS[name]}; {_FOLDS}" for name in _FOLDED.split()}
if hasattr(np, "top_k"):  # NumPy 2.6 has both. It leaves the positions of ties open.
    CALLS["minmax"] = "f(a); f(t, 1); f(a, 0, keepdims=True)"
    CALLS["top_k"] = "f(a, 2)[0]; f(t, 1, axis=1, mode='smallest')[0]; f(a, 3, axis=None)[0]"
CALLS["negative"] += "; f.at(v, k)"


def operands(dtype, seed):
    rng, kind = np.random.default_rng(seed), np.dtype(dtype).kind

    def numbers(*shape):
        parts = rng.normal(size=(2, *shape)) * 3
        whole = {"b": parts[0] > 0, "u": abs(parts[0]), "c": parts[0] + 1j * parts[1]}
        return whole.get(kind, parts[0]).astype(dtype)

    made = {"a": numbers(3, 5), "b": numbers(3, 5), "v": numbers(5), "w": numbers(5)}
    made |= {"s": numbers(5, 5), "t": numbers(2, 3, 5)}
    made |= {"m": rng.random((3, 5)) < 0.6, "k": rng.integers(0, 5, 5), "p": rng.random(5) + 0.5}
    square = made["s"] if kind in "fc" else made["s"].astype(int)
    return made | {"h": square @ square.conj().T + np.diag(9 * np.arange(1, 6, dtype="int8"))}


def outcome(namespace, name, text, given):
    """The leaves of the result, what each shares with the operands, and the operands after it."""
    variables = {key: namespace.array(x) for key, x in given.items()}
    function = namespace
    for part in name.split("."):
        function = getattr(function, part)
    with warnings.catch_warnings(action="ignore"):
        result = eval(text, {"np": namespace, "f": function, **variables})
    leaves = _leaves(result)
    arrays = [x for x in leaves if getattr(x, "ndim", 0)]
    shared = [[namespace.shares_memory(x, y) for y in variables.values()] for x in arrays]
    return leaves, shared, list(variables.values())


def _leaves(result):
    return (
        [x for part in result for x in _leaves(part)]
        if isinstance(result, tuple | list)
        else [result]
    )


def assert_agree(found, expected, label, any_width=False):
    """`any_width` is for a GPU's own backend, whose default floats are 32 bits wide."""
    assert len(found) == len(expected), label
    expected, found = ([np.array(x) for x in one] for one in (expected, found))
    narrowest = min([8, *(x.real.itemsize for x in expected + found if x.dtype.kind in "fc")])
    close = {2: 2e-2, 4: 3e-4, 8: 1e-9}[narrowest]
    for x, y in zip(found, expected, strict=True):
        if any_width and x.dtype.kind == y.dtype.kind == "f":
            y = y.astype(x.dtype)
        if y.dtype.kind in "fc":
            np.testing.assert_allclose(x, y, close, close / 10, err_msg=label, strict=True)
        else:
            np.testing.assert_array_equal(x, y, label, strict=True)
