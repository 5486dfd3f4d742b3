"""Solve for the heat in a plate, with views that write through.

One edge of a square plate is hot, and the others are cold. The same function relaxes it to its
steady state on NumPy and on mlxbackend. By symmetry, the centre must settle at a quarter.
"""

import numpy as np
from matplotlib.figure import Figure

import mlxbackend


def steady_state(xp, side=65, steps=8000):
    heat = xp.zeros((side, side), dtype=xp.float32)
    heat[0] = 1
    for _ in range(steps):
        heat[1:-1, 1:-1] = (heat[:-2, 1:-1] + heat[2:, 1:-1] + heat[1:-1, :-2] + heat[1:-1, 2:]) / 4
    return heat


heat = np.asarray(steady_state(mlxbackend))
np.testing.assert_allclose(heat, steady_state(np), atol=1e-5)
np.testing.assert_allclose(heat[32, 32], 0.25, atol=1e-3)
print(f"The centre is at {heat[32, 32]:.4f}, and the whole plate agrees with NumPy's.")

figure = Figure(figsize=(5, 4), layout="constrained")
figure.colorbar(figure.subplots().imshow(heat, cmap="inferno"), label="Temperature")
figure.savefig("plate.png")
