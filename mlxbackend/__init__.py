"""The Python Array API on MLX: NumPy's answers at the GPU's speed.

Each function runs on the backend of its array arguments. Creation functions use the default
backend, which is on the GPU where there is one. `MLXBackend` is this namespace on a chosen device.
"""

import sys as _sys
from math import e, inf, nan, pi
from typing import TYPE_CHECKING as _TYPE_CHECKING

from . import distributed, plugins
from ._backend import MLXBackend, eval
from ._moved import alias_old_paths as _alias_old_paths
from ._namespace import Namespace as _Namespace
from ._namespace import dispatching as _of
from ._peers import watch as _watch_peers
from ._version import VERSION as _VERSION
from .array.array import Array
from .array.dtypes import (
    DType,
    bfloat16,
    bool,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from .array.errors import FallbackError, FallbackWarning, FeedClosed, StreamError, TraceError
from .array.named_trees import tree_flatten, tree_map, tree_unflatten
from .array.trees import register_container
from .dispatch.observers import Decision, Profile, ProfileRow, profile
from .dispatch.scope import forbid_fallback
from .engines.devices import Device
from .engines.mlx.fusion import set_fusion
from .ops.quantization import Quantized
from .plugins import get_backend, set_backend
from .runtime.executables import ArraySpec, Executable
from .runtime.executables.lengths import batch_axis
from .runtime.feeds import Infeed, Outfeed
from .runtime.memory import MemoryInfo, MemoryUse
from .runtime.queries import DeviceInfo, DTypeSupport, Topology
from .runtime.streams import Event, Stream, Timer
from .transforms.autodiff import grad, jvp, stop_gradient, value_and_grad, vjp
from .transforms.compilation import clear_compile_cache, compile
from .transforms.custom_gradients import checkpoint, custom_vjp
from .transforms.randomness import seed
from .transforms.vectorization import vmap

if _TYPE_CHECKING:  # The namespace imports these at their first use.
    from . import custom, fft, linalg, nn, random, special

_sys.modules[__name__].__class__ = _Namespace
_alias_old_paths()
_watch_peers()

__version__ = _VERSION
__array_api_version__ = MLXBackend.__array_api_version__
__array_namespace_info__ = _of(MLXBackend.__array_namespace_info__)

newaxis = None

# `make api` writes all that follows.

# Routes
explain = _of(MLXBackend.explain)

# Conversion
asarray = _of(MLXBackend.asarray)
from_dlpack = _of(MLXBackend.from_dlpack)
to_mlx = _of(MLXBackend.to_mlx)

# Creation
arange = _of(MLXBackend.arange)
empty = _of(MLXBackend.empty)
empty_like = _of(MLXBackend.empty_like)
eye = _of(MLXBackend.eye)
full = _of(MLXBackend.full)
full_like = _of(MLXBackend.full_like)
linspace = _of(MLXBackend.linspace)
meshgrid = _of(MLXBackend.meshgrid)
ones = _of(MLXBackend.ones)
ones_like = _of(MLXBackend.ones_like)
tril = _of(MLXBackend.tril)
triu = _of(MLXBackend.triu)
zeros = _of(MLXBackend.zeros)
zeros_like = _of(MLXBackend.zeros_like)

# Data types
astype = _of(MLXBackend.astype)
can_cast = _of(MLXBackend.can_cast)
finfo = _of(MLXBackend.finfo)
iinfo = _of(MLXBackend.iinfo)
isdtype = _of(MLXBackend.isdtype)
result_type = _of(MLXBackend.result_type)

# Elementwise
abs = _of(MLXBackend.abs)
acos = _of(MLXBackend.acos)
acosh = _of(MLXBackend.acosh)
add = _of(MLXBackend.add)
asin = _of(MLXBackend.asin)
asinh = _of(MLXBackend.asinh)
atan = _of(MLXBackend.atan)
atan2 = _of(MLXBackend.atan2)
atanh = _of(MLXBackend.atanh)
bitwise_and = _of(MLXBackend.bitwise_and)
bitwise_invert = _of(MLXBackend.bitwise_invert)
bitwise_left_shift = _of(MLXBackend.bitwise_left_shift)
bitwise_or = _of(MLXBackend.bitwise_or)
bitwise_right_shift = _of(MLXBackend.bitwise_right_shift)
bitwise_xor = _of(MLXBackend.bitwise_xor)
ceil = _of(MLXBackend.ceil)
clip = _of(MLXBackend.clip)
conj = _of(MLXBackend.conj)
copysign = _of(MLXBackend.copysign)
cos = _of(MLXBackend.cos)
cosh = _of(MLXBackend.cosh)
divide = _of(MLXBackend.divide)
equal = _of(MLXBackend.equal)
exp = _of(MLXBackend.exp)
expm1 = _of(MLXBackend.expm1)
floor = _of(MLXBackend.floor)
floor_divide = _of(MLXBackend.floor_divide)
greater = _of(MLXBackend.greater)
greater_equal = _of(MLXBackend.greater_equal)
hypot = _of(MLXBackend.hypot)
imag = _of(MLXBackend.imag)
isfinite = _of(MLXBackend.isfinite)
isinf = _of(MLXBackend.isinf)
isnan = _of(MLXBackend.isnan)
less = _of(MLXBackend.less)
less_equal = _of(MLXBackend.less_equal)
log = _of(MLXBackend.log)
log10 = _of(MLXBackend.log10)
log1p = _of(MLXBackend.log1p)
log2 = _of(MLXBackend.log2)
logaddexp = _of(MLXBackend.logaddexp)
logical_and = _of(MLXBackend.logical_and)
logical_not = _of(MLXBackend.logical_not)
logical_or = _of(MLXBackend.logical_or)
logical_xor = _of(MLXBackend.logical_xor)
maximum = _of(MLXBackend.maximum)
minimum = _of(MLXBackend.minimum)
multiply = _of(MLXBackend.multiply)
negative = _of(MLXBackend.negative)
nextafter = _of(MLXBackend.nextafter)
not_equal = _of(MLXBackend.not_equal)
positive = _of(MLXBackend.positive)
pow = _of(MLXBackend.pow)
real = _of(MLXBackend.real)
reciprocal = _of(MLXBackend.reciprocal)
remainder = _of(MLXBackend.remainder)
round = _of(MLXBackend.round)
sign = _of(MLXBackend.sign)
signbit = _of(MLXBackend.signbit)
sin = _of(MLXBackend.sin)
sinh = _of(MLXBackend.sinh)
sqrt = _of(MLXBackend.sqrt)
square = _of(MLXBackend.square)
subtract = _of(MLXBackend.subtract)
tan = _of(MLXBackend.tan)
tanh = _of(MLXBackend.tanh)
trunc = _of(MLXBackend.trunc)

# Taking
take = _of(MLXBackend.take)
take_along_axis = _of(MLXBackend.take_along_axis)

# Linear algebra
dot = _of(MLXBackend.dot)
matmul = _of(MLXBackend.matmul)
matrix_transpose = _of(MLXBackend.matrix_transpose)
tensordot = _of(MLXBackend.tensordot)
vecdot = _of(MLXBackend.vecdot)

# Manipulation
broadcast_arrays = _of(MLXBackend.broadcast_arrays)
broadcast_shapes = _of(MLXBackend.broadcast_shapes)
broadcast_to = _of(MLXBackend.broadcast_to)
concat = _of(MLXBackend.concat)
expand_dims = _of(MLXBackend.expand_dims)
flip = _of(MLXBackend.flip)
moveaxis = _of(MLXBackend.moveaxis)
permute_dims = _of(MLXBackend.permute_dims)
repeat = _of(MLXBackend.repeat)
reshape = _of(MLXBackend.reshape)
roll = _of(MLXBackend.roll)
squeeze = _of(MLXBackend.squeeze)
stack = _of(MLXBackend.stack)
tile = _of(MLXBackend.tile)
unstack = _of(MLXBackend.unstack)

# Scans
cumulative_prod = _of(MLXBackend.cumulative_prod)
cumulative_sum = _of(MLXBackend.cumulative_sum)
diff = _of(MLXBackend.diff)

# Searching
argmax = _of(MLXBackend.argmax)
argmin = _of(MLXBackend.argmin)
count_nonzero = _of(MLXBackend.count_nonzero)
nonzero = _of(MLXBackend.nonzero)
searchsorted = _of(MLXBackend.searchsorted)
where = _of(MLXBackend.where)

# Sets
isin = _of(MLXBackend.isin)
unique_all = _of(MLXBackend.unique_all)
unique_counts = _of(MLXBackend.unique_counts)
unique_inverse = _of(MLXBackend.unique_inverse)
unique_values = _of(MLXBackend.unique_values)

# Sorting
argsort = _of(MLXBackend.argsort)
sort = _of(MLXBackend.sort)

# Statistical
all = _of(MLXBackend.all)
any = _of(MLXBackend.any)
max = _of(MLXBackend.max)
mean = _of(MLXBackend.mean)
min = _of(MLXBackend.min)
prod = _of(MLXBackend.prod)
std = _of(MLXBackend.std)
sum = _of(MLXBackend.sum)
var = _of(MLXBackend.var)

# Aliases
absolute = _of(MLXBackend.absolute)
amax = _of(MLXBackend.amax)
amin = _of(MLXBackend.amin)
arccos = _of(MLXBackend.arccos)
arccosh = _of(MLXBackend.arccosh)
arcsin = _of(MLXBackend.arcsin)
arcsinh = _of(MLXBackend.arcsinh)
arctan = _of(MLXBackend.arctan)
arctan2 = _of(MLXBackend.arctan2)
arctanh = _of(MLXBackend.arctanh)
around = _of(MLXBackend.around)
bitwise_not = _of(MLXBackend.bitwise_not)
concatenate = _of(MLXBackend.concatenate)
conjugate = _of(MLXBackend.conjugate)
cumprod = _of(MLXBackend.cumprod)
cumsum = _of(MLXBackend.cumsum)
degrees = _of(MLXBackend.degrees)
diagonal = _of(MLXBackend.diagonal)
fix = _of(MLXBackend.fix)
invert = _of(MLXBackend.invert)
left_shift = _of(MLXBackend.left_shift)
mod = _of(MLXBackend.mod)
power = _of(MLXBackend.power)
radians = _of(MLXBackend.radians)
ravel = _of(MLXBackend.ravel)
right_shift = _of(MLXBackend.right_shift)
swapaxes = _of(MLXBackend.swapaxes)
trace = _of(MLXBackend.trace)
transpose = _of(MLXBackend.transpose)
true_divide = _of(MLXBackend.true_divide)

# Closeness
allclose = _of(MLXBackend.allclose)
array_equal = _of(MLXBackend.array_equal)
isclose = _of(MLXBackend.isclose)

# Convolution
convolve = _of(MLXBackend.convolve)

# Counting
bincount = _of(MLXBackend.bincount)
histogram = _of(MLXBackend.histogram)

# Einsum
einsum = _of(MLXBackend.einsum)

# Inspection
array_equiv = _of(MLXBackend.array_equiv)
iscomplex = _of(MLXBackend.iscomplex)
iscomplexobj = _of(MLXBackend.iscomplexobj)
isfortran = _of(MLXBackend.isfortran)
isneginf = _of(MLXBackend.isneginf)
isposinf = _of(MLXBackend.isposinf)
isreal = _of(MLXBackend.isreal)
isrealobj = _of(MLXBackend.isrealobj)
isscalar = _of(MLXBackend.isscalar)
may_share_memory = _of(MLXBackend.may_share_memory)
ndim = _of(MLXBackend.ndim)
shape = _of(MLXBackend.shape)
size = _of(MLXBackend.size)

# More creation
array = _of(MLXBackend.array)
asanyarray = _of(MLXBackend.asanyarray)
asarray_chkfinite = _of(MLXBackend.asarray_chkfinite)
ascontiguousarray = _of(MLXBackend.ascontiguousarray)
asfortranarray = _of(MLXBackend.asfortranarray)
bartlett = _of(MLXBackend.bartlett)
blackman = _of(MLXBackend.blackman)
copy = _of(MLXBackend.copy)
diag = _of(MLXBackend.diag)
diagflat = _of(MLXBackend.diagflat)
fromfunction = _of(MLXBackend.fromfunction)
geomspace = _of(MLXBackend.geomspace)
hamming = _of(MLXBackend.hamming)
hanning = _of(MLXBackend.hanning)
identity = _of(MLXBackend.identity)
indices = _of(MLXBackend.indices)
kaiser = _of(MLXBackend.kaiser)
logspace = _of(MLXBackend.logspace)
tri = _of(MLXBackend.tri)
vander = _of(MLXBackend.vander)

# More statistics
average = _of(MLXBackend.average)
corrcoef = _of(MLXBackend.corrcoef)
cov = _of(MLXBackend.cov)
digitize = _of(MLXBackend.digitize)
histogram2d = _of(MLXBackend.histogram2d)
histogram_bin_edges = _of(MLXBackend.histogram_bin_edges)
histogramdd = _of(MLXBackend.histogramdd)
minmax = _of(MLXBackend.minmax)
ptp = _of(MLXBackend.ptp)

# More ufuncs
bitwise_count = _of(MLXBackend.bitwise_count)
cbrt = _of(MLXBackend.cbrt)
deg2rad = _of(MLXBackend.deg2rad)
divmod = _of(MLXBackend.divmod)
exp2 = _of(MLXBackend.exp2)
fabs = _of(MLXBackend.fabs)
float_power = _of(MLXBackend.float_power)
fmax = _of(MLXBackend.fmax)
fmin = _of(MLXBackend.fmin)
fmod = _of(MLXBackend.fmod)
frexp = _of(MLXBackend.frexp)
gcd = _of(MLXBackend.gcd)
heaviside = _of(MLXBackend.heaviside)
lcm = _of(MLXBackend.lcm)
ldexp = _of(MLXBackend.ldexp)
logaddexp2 = _of(MLXBackend.logaddexp2)
matvec = _of(MLXBackend.matvec)
modf = _of(MLXBackend.modf)
rad2deg = _of(MLXBackend.rad2deg)
rint = _of(MLXBackend.rint)
spacing = _of(MLXBackend.spacing)
vecmat = _of(MLXBackend.vecmat)

# Nan aware
nanargmax = _of(MLXBackend.nanargmax)
nanargmin = _of(MLXBackend.nanargmin)
nancumprod = _of(MLXBackend.nancumprod)
nancumsum = _of(MLXBackend.nancumsum)
nanmax = _of(MLXBackend.nanmax)
nanmean = _of(MLXBackend.nanmean)
nanmin = _of(MLXBackend.nanmin)
nanprod = _of(MLXBackend.nanprod)
nanstd = _of(MLXBackend.nanstd)
nansum = _of(MLXBackend.nansum)
nanvar = _of(MLXBackend.nanvar)

# Numerics
angle = _of(MLXBackend.angle)
correlate = _of(MLXBackend.correlate)
cross = _of(MLXBackend.cross)
ediff1d = _of(MLXBackend.ediff1d)
gradient = _of(MLXBackend.gradient)
i0 = _of(MLXBackend.i0)
inner = _of(MLXBackend.inner)
interp = _of(MLXBackend.interp)
kron = _of(MLXBackend.kron)
outer = _of(MLXBackend.outer)
real_if_close = _of(MLXBackend.real_if_close)
sinc = _of(MLXBackend.sinc)
trapezoid = _of(MLXBackend.trapezoid)
unwrap = _of(MLXBackend.unwrap)
vdot = _of(MLXBackend.vdot)

# Ordering
argpartition = _of(MLXBackend.argpartition)
intersect1d = _of(MLXBackend.intersect1d)
lexsort = _of(MLXBackend.lexsort)
partition = _of(MLXBackend.partition)
setdiff1d = _of(MLXBackend.setdiff1d)
setxor1d = _of(MLXBackend.setxor1d)
sort_complex = _of(MLXBackend.sort_complex)
top_k = _of(MLXBackend.top_k)
union1d = _of(MLXBackend.union1d)
unique = _of(MLXBackend.unique)

# Padding
pad = _of(MLXBackend.pad)

# Polynomials
polyadd = _of(MLXBackend.polyadd)
polyder = _of(MLXBackend.polyder)
polyfit = _of(MLXBackend.polyfit)
polyint = _of(MLXBackend.polyint)
polymul = _of(MLXBackend.polymul)
polysub = _of(MLXBackend.polysub)
polyval = _of(MLXBackend.polyval)

# Quantiles
median = _of(MLXBackend.median)
nanmedian = _of(MLXBackend.nanmedian)
nanpercentile = _of(MLXBackend.nanpercentile)
nanquantile = _of(MLXBackend.nanquantile)
percentile = _of(MLXBackend.percentile)
quantile = _of(MLXBackend.quantile)

# Selecting
argwhere = _of(MLXBackend.argwhere)
choose = _of(MLXBackend.choose)
compress = _of(MLXBackend.compress)
diag_indices = _of(MLXBackend.diag_indices)
diag_indices_from = _of(MLXBackend.diag_indices_from)
extract = _of(MLXBackend.extract)
flatnonzero = _of(MLXBackend.flatnonzero)
ix_ = _of(MLXBackend.ix_)
mask_indices = _of(MLXBackend.mask_indices)
packbits = _of(MLXBackend.packbits)
piecewise = _of(MLXBackend.piecewise)
ravel_multi_index = _of(MLXBackend.ravel_multi_index)
select = _of(MLXBackend.select)
tril_indices = _of(MLXBackend.tril_indices)
tril_indices_from = _of(MLXBackend.tril_indices_from)
triu_indices = _of(MLXBackend.triu_indices)
triu_indices_from = _of(MLXBackend.triu_indices_from)
unpackbits = _of(MLXBackend.unpackbits)
unravel_index = _of(MLXBackend.unravel_index)

# Shaping
append = _of(MLXBackend.append)
apply_along_axis = _of(MLXBackend.apply_along_axis)
apply_over_axes = _of(MLXBackend.apply_over_axes)
array_split = _of(MLXBackend.array_split)
atleast_1d = _of(MLXBackend.atleast_1d)
atleast_2d = _of(MLXBackend.atleast_2d)
atleast_3d = _of(MLXBackend.atleast_3d)
block = _of(MLXBackend.block)
column_stack = _of(MLXBackend.column_stack)
delete = _of(MLXBackend.delete)
dsplit = _of(MLXBackend.dsplit)
dstack = _of(MLXBackend.dstack)
fliplr = _of(MLXBackend.fliplr)
flipud = _of(MLXBackend.flipud)
hsplit = _of(MLXBackend.hsplit)
hstack = _of(MLXBackend.hstack)
insert = _of(MLXBackend.insert)
resize = _of(MLXBackend.resize)
rollaxis = _of(MLXBackend.rollaxis)
rot90 = _of(MLXBackend.rot90)
split = _of(MLXBackend.split)
trim_zeros = _of(MLXBackend.trim_zeros)
vsplit = _of(MLXBackend.vsplit)
vstack = _of(MLXBackend.vstack)

# Writing
copyto = _of(MLXBackend.copyto)
fill_diagonal = _of(MLXBackend.fill_diagonal)
nan_to_num = _of(MLXBackend.nan_to_num)
place = _of(MLXBackend.place)
put = _of(MLXBackend.put)
put_along_axis = _of(MLXBackend.put_along_axis)
putmask = _of(MLXBackend.putmask)

# Quantization
dequantize = _of(MLXBackend.dequantize)
quantize = _of(MLXBackend.quantize)
quantized_matmul = _of(MLXBackend.quantized_matmul)

# Weights
load_weights = _of(MLXBackend.load_weights)
save_weights = _of(MLXBackend.save_weights)

# Queries
device_count = _of(MLXBackend.device_count)
device_info = _of(MLXBackend.device_info)
dtype_support = _of(MLXBackend.dtype_support)
topology = _of(MLXBackend.topology)
versions = _of(MLXBackend.versions)

# Memory
empty_cache = _of(MLXBackend.empty_cache)
is_ready = _of(MLXBackend.is_ready)
measure_memory = _of(MLXBackend.measure_memory)
memory_info = _of(MLXBackend.memory_info)
reset_device = _of(MLXBackend.reset_device)
reset_peak_memory = _of(MLXBackend.reset_peak_memory)
set_cache_limit = _of(MLXBackend.set_cache_limit)
set_memory_limit = _of(MLXBackend.set_memory_limit)
shares_memory = _of(MLXBackend.shares_memory)

# Streams
stream = _of(MLXBackend.stream)
synchronize = _of(MLXBackend.synchronize)

# Feeds
infeed = _of(MLXBackend.infeed)
outfeed = _of(MLXBackend.outfeed)

# Executables
compile_ahead = _of(MLXBackend.compile_ahead)
load_executable = _of(MLXBackend.load_executable)

# Collectives
all_gather = _of(MLXBackend.all_gather)
all_max = _of(MLXBackend.all_max)
all_mean = _of(MLXBackend.all_mean)
all_min = _of(MLXBackend.all_min)
all_reduce_tree = _of(MLXBackend.all_reduce_tree)
all_sum = _of(MLXBackend.all_sum)
all_to_all = _of(MLXBackend.all_to_all)
barrier = _of(MLXBackend.barrier)
broadcast = _of(MLXBackend.broadcast)
recv = _of(MLXBackend.recv)
recv_like = _of(MLXBackend.recv_like)
send = _of(MLXBackend.send)
sum_scatter = _of(MLXBackend.sum_scatter)

__all__ = [
    "Array", "ArraySpec", "DType", "DTypeSupport", "Decision", "Device", "DeviceInfo", "Event",
    "Executable", "FallbackError", "FallbackWarning", "FeedClosed", "Infeed", "MLXBackend",
    "MemoryInfo", "MemoryUse", "Outfeed", "Profile", "ProfileRow", "Quantized", "Stream",
    "StreamError", "Timer", "Topology", "TraceError", "__array_api_version__",
    "__array_namespace_info__", "abs", "absolute", "acos", "acosh", "add", "all", "all_gather",
    "all_max", "all_mean", "all_min", "all_reduce_tree", "all_sum", "all_to_all", "allclose",
    "amax", "amin", "angle", "any", "append", "apply_along_axis", "apply_over_axes", "arange",
    "arccos", "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "argmax", "argmin",
    "argpartition", "argsort", "argwhere", "around", "array", "array_equal", "array_equiv",
    "array_split", "asanyarray", "asarray", "asarray_chkfinite", "ascontiguousarray",
    "asfortranarray", "asin", "asinh", "astype", "atan", "atan2", "atanh", "atleast_1d",
    "atleast_2d", "atleast_3d", "average", "barrier", "bartlett", "batch_axis", "bfloat16",
    "bincount", "bitwise_and", "bitwise_count", "bitwise_invert", "bitwise_left_shift",
    "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "blackman", "block", "bool",
    "broadcast", "broadcast_arrays", "broadcast_shapes", "broadcast_to", "can_cast", "cbrt", "ceil",
    "checkpoint", "choose", "clear_compile_cache", "clip", "column_stack", "compile",
    "compile_ahead", "complex64", "complex128", "compress", "concat", "concatenate", "conj",
    "conjugate", "convolve", "copy", "copysign", "copyto", "corrcoef", "correlate", "cos", "cosh",
    "count_nonzero", "cov", "cross", "cumprod", "cumsum", "cumulative_prod", "cumulative_sum",
    "custom", "custom_vjp", "deg2rad", "degrees", "delete", "dequantize", "device_count",
    "device_info", "diag", "diag_indices", "diag_indices_from", "diagflat", "diagonal", "diff",
    "digitize", "distributed", "divide", "divmod", "dot", "dsplit", "dstack", "dtype_support", "e",
    "ediff1d", "einsum", "empty", "empty_cache", "empty_like", "equal", "eval", "exp", "exp2",
    "expand_dims", "explain", "expm1", "extract", "eye", "fabs", "fft", "fill_diagonal", "finfo",
    "fix", "flatnonzero", "flip", "fliplr", "flipud", "float16", "float32", "float64",
    "float_power", "floor", "floor_divide", "fmax", "fmin", "fmod", "forbid_fallback", "frexp",
    "from_dlpack", "fromfunction", "full", "full_like", "gcd", "geomspace", "get_backend", "grad",
    "gradient", "greater", "greater_equal", "hamming", "hanning", "heaviside", "histogram",
    "histogram2d", "histogram_bin_edges", "histogramdd", "hsplit", "hstack", "hypot", "i0",
    "identity", "iinfo", "imag", "indices", "inf", "infeed", "inner", "insert", "int8", "int16",
    "int32", "int64", "interp", "intersect1d", "invert", "is_ready", "isclose", "iscomplex",
    "iscomplexobj", "isdtype", "isfinite", "isfortran", "isin", "isinf", "isnan", "isneginf",
    "isposinf", "isreal", "isrealobj", "isscalar", "ix_", "jvp", "kaiser", "kron", "lcm", "ldexp",
    "left_shift", "less", "less_equal", "lexsort", "linalg", "linspace", "load_executable",
    "load_weights", "log", "log1p", "log2", "log10", "logaddexp", "logaddexp2", "logical_and",
    "logical_not", "logical_or", "logical_xor", "logspace", "mask_indices", "matmul",
    "matrix_transpose", "matvec", "max", "maximum", "may_share_memory", "mean", "measure_memory",
    "median", "memory_info", "meshgrid", "min", "minimum", "minmax", "mod", "modf", "moveaxis",
    "multiply", "nan", "nan_to_num", "nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax",
    "nanmean", "nanmedian", "nanmin", "nanpercentile", "nanprod", "nanquantile", "nanstd", "nansum",
    "nanvar", "ndim", "negative", "newaxis", "nextafter", "nn", "nonzero", "not_equal", "ones",
    "ones_like", "outer", "outfeed", "packbits", "pad", "partition", "percentile", "permute_dims",
    "pi", "piecewise", "place", "plugins", "polyadd", "polyder", "polyfit", "polyint", "polymul",
    "polysub", "polyval", "positive", "pow", "power", "prod", "profile", "ptp", "put",
    "put_along_axis", "putmask", "quantile", "quantize", "quantized_matmul", "rad2deg", "radians",
    "random", "ravel", "ravel_multi_index", "real", "real_if_close", "reciprocal", "recv",
    "recv_like", "register_container", "remainder", "repeat", "reset_device", "reset_peak_memory",
    "reshape", "resize", "result_type", "right_shift", "rint", "roll", "rollaxis", "rot90", "round",
    "save_weights", "searchsorted", "seed", "select", "send", "set_backend", "set_cache_limit",
    "set_fusion", "set_memory_limit", "setdiff1d", "setxor1d", "shape", "shares_memory", "sign",
    "signbit", "sin", "sinc", "sinh", "size", "sort", "sort_complex", "spacing", "special", "split",
    "sqrt", "square", "squeeze", "stack", "std", "stop_gradient", "stream", "subtract", "sum",
    "sum_scatter", "swapaxes", "synchronize", "take", "take_along_axis", "tan", "tanh", "tensordot",
    "tile", "to_mlx", "top_k", "topology", "trace", "transpose", "trapezoid", "tree_flatten",
    "tree_map", "tree_unflatten", "tri", "tril", "tril_indices", "tril_indices_from", "trim_zeros",
    "triu", "triu_indices", "triu_indices_from", "true_divide", "trunc", "uint8", "uint16",
    "uint32", "uint64", "union1d", "unique", "unique_all", "unique_counts", "unique_inverse",
    "unique_values", "unpackbits", "unravel_index", "unstack", "unwrap", "value_and_grad", "vander",
    "var", "vdot", "vecdot", "vecmat", "versions", "vjp", "vmap", "vsplit", "vstack", "where",
    "zeros", "zeros_like",
]  # fmt: skip
