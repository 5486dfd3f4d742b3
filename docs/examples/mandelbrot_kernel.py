"""Draw the Mandelbrot set with a kernel of your own, and prove it.

A loop that ends early for each element is what array ops do badly. One C++ function serves Metal
and CUDA. Without a GPU, the Metal source runs in the simulator.
"""

import numpy as np
from matplotlib.figure import Figure

import mlxbackend
from mlxbackend import custom

xp = mlxbackend.MLXBackend("gpu" if mlxbackend.device_info().kind != "cpu" else "sim")

ESCAPE = """
inline float escape_time(float re, float im, float limit) {
  float x = 0, y = 0, steps = 0;
  for (; steps < limit && x * x + y * y <= 4; steps += 1) {
    float next = x * x - y * y + re;
    y = 2 * x * y + im;
    x = next;
  }
  return steps;
}
"""
escape_time = custom.ElementwiseKernel(
    "escape_time", ["re", "im", "limit"], "escape_time(re, im, limit)", header=ESCAPE
)


def with_numpy(c, limit):
    z, steps = np.zeros_like(c), np.zeros(c.shape, np.float32)
    for _ in range(limit):
        is_near = z.real**2 + z.imag**2 <= 4
        z, steps = np.where(is_near, z * z + c, z), steps + is_near
    return steps


# Over three steps on a grid of quarters no value is rounded, so the two must agree exactly.
grid = np.arange(-8, 9, dtype=np.float32) / 4
case = custom.Case(
    "three steps",
    lambda: escape_time(xp.asarray(grid), xp.asarray(grid[:, None]), 3),
    control=with_numpy(grid + 1j * grid[:, None], 3),
)
(result,) = custom.prove([case], xp.device)
print(f"On {xp.device}: {result}")
assert result.passed

steps = escape_time(xp.linspace(-2.1, 0.7, 560), xp.linspace(-1.2, 1.2, 480)[:, None], 200)
figure = Figure(figsize=(5.6, 4.8), layout="constrained")
figure.subplots().imshow(np.log(np.asarray(steps)), cmap="magma", extent=(-2.1, 0.7, -1.2, 1.2))
figure.savefig("mandelbrot.png")
