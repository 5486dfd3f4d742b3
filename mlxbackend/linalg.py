"""The `linalg` extension. Each function runs on the backend of its arguments."""

from ._namespace import dispatching as _of
from .ops.linalg import Linalg as _Linalg

LinAlgError = _Linalg.LinAlgError

# `make api` writes all that follows.

# Products
cross = _of(_Linalg.cross)
diagonal = _of(_Linalg.diagonal)
matmul = _of(_Linalg.matmul)
matrix_power = _of(_Linalg.matrix_power)
matrix_transpose = _of(_Linalg.matrix_transpose)
outer = _of(_Linalg.outer)
tensordot = _of(_Linalg.tensordot)
trace = _of(_Linalg.trace)
vecdot = _of(_Linalg.vecdot)

# Extras
cond = _of(_Linalg.cond)
lstsq = _of(_Linalg.lstsq)
multi_dot = _of(_Linalg.multi_dot)
norm = _of(_Linalg.norm)
tensorinv = _of(_Linalg.tensorinv)
tensorsolve = _of(_Linalg.tensorsolve)

# Norms
matrix_norm = _of(_Linalg.matrix_norm)
vector_norm = _of(_Linalg.vector_norm)

# Systems
cho_solve = _of(_Linalg.cho_solve)
lu_factor = _of(_Linalg.lu_factor)
lu_solve = _of(_Linalg.lu_solve)
solve_triangular = _of(_Linalg.solve_triangular)

# Exponential
expm = _of(_Linalg.expm)

# Decompositions
cholesky = _of(_Linalg.cholesky)
det = _of(_Linalg.det)
eig = _of(_Linalg.eig)
eigh = _of(_Linalg.eigh)
eigvals = _of(_Linalg.eigvals)
eigvalsh = _of(_Linalg.eigvalsh)
inv = _of(_Linalg.inv)
matrix_rank = _of(_Linalg.matrix_rank)
pinv = _of(_Linalg.pinv)
qr = _of(_Linalg.qr)
slogdet = _of(_Linalg.slogdet)
solve = _of(_Linalg.solve)
svd = _of(_Linalg.svd)
svdvals = _of(_Linalg.svdvals)

__all__ = [
    "LinAlgError", "cho_solve", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh",
    "eigvals", "eigvalsh", "expm", "inv", "lstsq", "lu_factor", "lu_solve", "matmul", "matrix_norm",
    "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr",
    "slogdet", "solve", "solve_triangular", "svd", "svdvals", "tensordot", "tensorinv",
    "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip
