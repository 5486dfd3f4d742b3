"""Align thousands of point clouds at once, with one SVD of a stack of small matrices.

Each cloud is a turned, shifted and noisy copy of one shape. Kabsch's method finds each rotation
from the SVD of a 3 by 3 covariance. On a GPU, one kernel takes the whole stack.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

import mlxbackend

CLOUDS, POINTS, NOISE = 20_000, 60, 0.03

xp = mlxbackend.MLXBackend()
rng = xp.random.default_rng(0)
angles = xp.linspace(0, 4 * xp.pi, POINTS, dtype=xp.float64)
shape = xp.stack([xp.cos(angles), xp.sin(angles) * angles / 8, angles / 4], axis=1)
shape = shape - xp.mean(shape, axis=0)

spins = rng.standard_normal((CLOUDS, 3, 3), dtype=xp.float64)
rotations = xp.linalg.expm(spins - spins.mT)
clouds = shape @ rotations + rng.standard_normal((CLOUDS, 1, 3))
clouds = clouds + NOISE * rng.standard_normal(clouds.shape)

centred = clouds - xp.mean(clouds, axis=1, keepdims=True)
u, _, vh = xp.linalg.svd(centred.mT @ shape)
u[:, :, 2] *= xp.linalg.det(u @ vh)[:, None]  # A mirror image is no rotation.
aligned = centred @ (u @ vh)

error = float(xp.sqrt(xp.mean((aligned - shape) ** 2)))
print(f"{CLOUDS:,} clouds are aligned to within {error:.4f}, and their noise is {NOISE}.")
assert error < NOISE
reference, _ = Rotation.align_vectors(np.array(shape), np.array(centred[0]))
np.testing.assert_allclose(aligned[0], reference.apply(np.array(centred[0])), atol=1e-10)
print("The first one is where SciPy puts it.")

figure = Figure(figsize=(7, 3.5), layout="constrained")
panels = zip(figure.subplots(1, 2), ("Given", "Aligned"), (clouds, aligned), strict=True)
for axes, title, stack in panels:
    for cloud in np.asarray(stack[:8]):
        axes.plot(cloud[:, 2], cloud[:, 1], ".", markersize=4)
    axes.set(title=title, aspect="equal")
figure.savefig("clouds.png")
