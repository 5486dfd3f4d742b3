"""The table of each op's routes on a device, and the conditions on which it leaves a GPU.

The router knows an op's own routes. It does not know which dtypes the op's method refuses or
converts first, nor which ops a composite calls. The tables here hold that, and
tests/test_route_table.py compares them with real calls.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from .array import dtypes
from .array.dtypes import DType
from .array.promotion import loop_dtype, promote
from .dispatch.choices import Choice, choices
from .dispatch.family import FIXED_ROUTES
from .dispatch.routing import OPS, Routed
from .engines.devices import Device

COLUMNS = (dtypes.int64, dtypes.float32, dtypes.complex64, dtypes.float64, dtypes.complex128)


class Exit(NamedTuple):
    """One way in which a call on a GPU device comes to run on the CPU."""

    #: None if every call does.
    condition: str | None
    #: The GPU has a slower route, which `forbid_fallback()` takes. Otherwise that raises.
    is_avoidable: bool


def _by_name(*rows: tuple[Any, str]) -> dict[str, Any]:
    return {name: value for value, names in rows for name in names.split()}


#: The kinds of dtype that an op takes: i(nteger), f(loat), c(omplex). A key that ends in a dot is
#: the default of an extension. Of the other ops, a ufunc takes what NumPy's does, and the rest all.
_KINDS: dict[str, str] = _by_name(
    ("i", "nn.one_hot nn.read_labels packbits random.integers ravel_multi_index unpackbits"),
    ("i", "unravel_index wrap_indices"),
    ("f", "complex dequantize fft.fftfreq fft.rfftfreq nn. quantize quantized_matmul random."),
    ("fc", "linalg.cholesky_factor linalg.determinant linalg.eigenpairs linalg.geqrf linalg.gesvd"),
    ("fc", "linalg.gesvdp linalg.getrs linalg.lu linalg.potrf linalg.qr_factors linalg.reflectors"),
    ("fc", "linalg.singular_triplets linalg.solve_system linalg.substitute linalg.swap_rows"),
    ("fc", "linalg.syevd mlx_linalg squared_deviations"),
    ("if", "bincount digitize fft.ihfft fft.rfft fft.rfft2 fft.rfftn histogram histogram2d"),
    ("if", "histogram_bin_edges histogram_edges histogramdd i0 interp isneginf isposinf"),
    ("if", "divmod frexp ldexp modf nanpercentile nanquantile percentile quantile special. unwrap"),
    ("if", "nn.adaptive_max_pool1d nn.adaptive_max_pool2d nn.adaptive_max_pool3d nn.max_pool1d"),
    ("if", "nn.max_pool2d nn.max_pool3d nn.relu nn.threshold nn.window_max"),
    ("if", "random.bernoulli random.binomial random.geometric random.poisson"),
    ("ifc", "nn.embedding nn.fold nn.interpolate nn.topk nn.unfold nn.window_sum nn.windows"),
    ("ifc", "nn.clip_grad_value random.choice random.permutation random.permuted random.shuffle"),
    ("ifc", "special.digamma special.erf special.erfc special.erfcx special.exp1 special.expi"),
    ("ifc", "special.gamma special.hyp1f1 special.log_ndtr special.log_softmax special.loggamma"),
    ("ifc", "special.logsumexp special.ndtr special.psi special.rgamma special.sinc"),
    ("ifc", "special.softmax special.spence special.xlog1py special.xlogy special.zeta"),
)
#: These route a mask or counts, whatever the dtype of their operand.
_ROUTED_AS: dict[str, DType] = _by_name(
    (dtypes.bool, "all any nonzero logical_and logical_not logical_or logical_xor"),
    (dtypes.int64, "repeat"),
)
#: These compute in 64-bit floats.
_WIDENING = ("corrcoef", "cov", "polyfit", "special.gdtr", "special.gdtrc")
#: These compute integers as float64.
_FLOATING = ("fft.", "histogram", "round", "special.", "linalg.")
_KEEPING_INTEGERS = ("linalg.matmul", "linalg.multi_dot", "linalg.tensordot")
#: Their methods compose some calls of other ops, and route only the rest.
_PARTLY_COMPOSITE = ("repeat", "round", "take", "unique")

#: The ops that a composite always calls, of those that can leave a GPU.
_CALLS: dict[str, str] = _by_name(
    ("fft.fft", "fft.fft2 fft.fftn"),
    ("fft.ifft", "fft.ifft2 fft.ifftn"),
    ("fft.irfft", "fft.hfft fft.irfft2 fft.irfftn"),
    ("fft.rfft", "fft.ihfft fft.rfft2 fft.rfftn"),
    ("linalg.eigh matmul", "random.multivariate_normal"),
    ("linalg.inv", "linalg.tensorinv"),
    ("linalg.inv matmul", "linalg.matrix_power"),
    ("linalg.lstsq", "polyfit"),
    ("linalg.solve", "linalg.tensorsolve"),
    ("linalg.solve matmul", "linalg.expm"),
    ("linalg.solve_triangular", "linalg.cho_solve linalg.lu_solve"),
    ("linalg.svd matmul", "linalg.pinv"),
    ("linalg.svdvals", "linalg.cond linalg.matrix_rank"),
    ("matmul", "corrcoef cov dot einsum inner matvec tensordot vdot vecmat quantized_matmul"),
    ("matmul", "linalg.matmul linalg.multi_dot linalg.tensordot"),
    ("matmul", "nn.conv nn.conv1d nn.conv2d nn.conv3d nn.deform_conv2d nn.linear"),
    ("matmul", "nn.conv_transpose nn.conv_transpose1d nn.conv_transpose2d nn.conv_transpose3d"),
    ("matmul", "nn.masked_attention nn.scaled_dot_product_attention"),
    ("max", "minmax nanmax ptp"),
    ("min", "nanmin"),
    ("special.digamma", "special.psi"),
)
#: The same for an op that only some options call, with those options.
_CALLS_IF: dict[str, tuple[str, str]] = _by_name(
    (
        ("histogram_edges", "`bins` names an estimator"),
        "histogram histogram2d histogram_bin_edges histogramdd",
    ),
    (("linalg.svdvals", "the norm needs singular values"), "linalg.matrix_norm linalg.norm"),
    (("max", "`mode` is maximum or minimum"), "pad"),
)
#: Conditions that the table ignores. No call with nothing to reduce reaches a route, and the table
#: is for calls outside transforms, on fewer than 2**31 elements.
_ASSUMED = (
    "there is nothing to reduce",
    "it takes fewer than 2**31 elements",
    "MLX's Metal op has 32-bit offsets along later axes",
    "it is for ops outside transforms",
)


def op_names() -> list[str]:
    return sorted({*FIXED_ROUTES, *OPS}, key=lambda name: ("." in name, name))


def routes_of(name: str, device: Device, dtype: DType) -> str:
    """The routes that compute `dtype`. "a/b" means that the size or the options decide.

    A composite that calls an op which leaves the GPU counts as taking the host route.
    """
    if (working := _working_dtype(name, device, dtype)) is None:
        return "-"
    if name in OPS:
        kinds = [choice.kind for choice in _reachable(OPS[name], device, (working,))]
    else:
        kinds = [FIXED_ROUTES[name]]
    if name in _PARTLY_COMPOSITE and (name != "round" or dtype.kind == "i"):
        kinds.append("composite")
    if inner := list(_exits_of_calls(name, device, working)):
        kinds = ["host"] if any(one.condition is None for one in inner) else [*kinds, "host"]
    return "/".join(dict.fromkeys(kinds)) or "-"


def exits_of(name: str, device: Device, dtype: DType) -> list[Exit]:
    """When a call outside transforms leaves the GPU, by the op's own route or by one it calls."""
    if (working := _working_dtype(name, device, dtype)) is None:
        return []
    own = own_exits(OPS[name], device, (working,)) if name in OPS else []
    return list(dict.fromkeys([*own, *_exits_of_calls(name, device, working)]))


def own_exits(op: Routed[Any], device: Device, operands: tuple[DType, ...]) -> list[Exit]:
    """A call leaves where the last of the GPU's routes declines it."""
    reachable = _reachable(op, device, operands)
    if not any(choice.leaves_gpu for choice in reachable):
        return []
    if staying := list(takewhile(lambda choice: not choice.leaves_gpu, reachable)):
        return [Exit(one.reason, one.advisory) for one in staying[-1].conditions]
    every = choices(op, device, operands)
    slower = (one for one in every if not (one.refusal or one.leaves_gpu))
    return [Exit(None, any(all(c.advisory for c in one.conditions) for one in slower))]


def table(device: Device, names: Sequence[str]) -> str:
    rows = [["op", *map(str, COLUMNS)]]
    rows += [[name, *(routes_of(name, device, dtype) for dtype in COLUMNS)] for name in names]
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    return "\n".join("".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _reachable(op: Routed[Any], device: Device, operands: tuple[DType, ...]) -> list[Choice]:
    """The routes that some call takes, in the order of trial."""
    found = []
    for choice in choices(op, device, operands):
        if choice.refusal is None and not any(one.always_fails for one in choice.conditions):
            found.append(choice)
            if all(one.reason in _ASSUMED for one in choice.conditions):
                break
    return found


def _exits_of_calls(name: str, device: Device, dtype: DType) -> Iterator[Exit]:
    for called in _CALLS.get(name, "").split():
        yield from exits_of(called, device, dtype)
    if name in _CALLS_IF:
        called, options = _CALLS_IF[name]
        for one in exits_of(called, device, dtype):
            yield one._replace(condition=" and ".join(filter(None, (options, one.condition))))


def _working_dtype(name: str, device: Device, dtype: DType) -> DType | None:
    """What an op converts `dtype` to before it is routed. None if it refuses it."""
    extension = name[: name.find(".") + 1]
    kinds = _KINDS.get(name) or _KINDS.get(extension)
    if device._fit(dtype) is not dtype or (kinds and dtype.kind not in kinds):
        return None
    if name in _ROUTED_AS:
        return _ROUTED_AS[name]
    if not kinds and isinstance(ufunc := getattr(np, name, None), np.ufunc):
        try:
            return device._fit(loop_dtype(ufunc, dtype))
        except TypeError:
            return None
    is_floating = name in _FLOATING or (extension in _FLOATING and name not in _KEEPING_INTEGERS)
    if name in _WIDENING or (is_floating and dtype.kind == "i"):
        return device._fit(promote([dtype, dtypes.float64]))
    return dtype
