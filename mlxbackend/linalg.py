"""The `linalg` extension. Each function runs on the backend of its arguments."""

from ._dispatch import dispatching as _of
from .ops.extras.linalg import Linalg as _Linalg

LinAlgError = _Linalg.LinAlgError

cholesky = _of(_Linalg.cholesky)
cross = _of(_Linalg.cross)
det = _of(_Linalg.det)
diagonal = _of(_Linalg.diagonal)
eig = _of(_Linalg.eig)
eigh = _of(_Linalg.eigh)
eigvals = _of(_Linalg.eigvals)
eigvalsh = _of(_Linalg.eigvalsh)
inv = _of(_Linalg.inv)
lstsq = _of(_Linalg.lstsq)
matmul = _of(_Linalg.matmul)
matrix_norm = _of(_Linalg.matrix_norm)
matrix_power = _of(_Linalg.matrix_power)
matrix_rank = _of(_Linalg.matrix_rank)
matrix_transpose = _of(_Linalg.matrix_transpose)
norm = _of(_Linalg.norm)
outer = _of(_Linalg.outer)
pinv = _of(_Linalg.pinv)
qr = _of(_Linalg.qr)
slogdet = _of(_Linalg.slogdet)
solve = _of(_Linalg.solve)
svd = _of(_Linalg.svd)
svdvals = _of(_Linalg.svdvals)
tensordot = _of(_Linalg.tensordot)
trace = _of(_Linalg.trace)
vecdot = _of(_Linalg.vecdot)
vector_norm = _of(_Linalg.vector_norm)
