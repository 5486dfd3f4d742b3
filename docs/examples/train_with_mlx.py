"""Train MLX's layers with a loss of ours, stop, and resume.

A network from `mlx.nn` learns how the mean and the spread of some counts change with an input.
Their negative binomial likelihood needs `gammaln`, which MLX lacks. One run goes straight through,
and another stops halfway and resumes from its checkpoint. Exits with status 1 if they differ.
"""

import sys

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optim
import numpy as np
from matplotlib.figure import Figure

import mlxbackend as xp

STEPS, BATCH = 200, 256


def true_mean(x):
    return 12 + 9 * np.sin(3 * x)


def batch(step):
    """It depends on the step alone, so a resumed run sees the same data."""
    rng = np.random.default_rng(step)
    x = rng.uniform(-1, 1, (BATCH, 1))
    counts = rng.negative_binomial(8, 8 / (8 + true_mean(x[:, 0])))
    return mx.array(x), mx.array(counts, mx.float32)


def loss(model, x, counts):
    mean, size = xp.exp(model(x)).T  # Our functions take the arrays that MLX is tracing.
    gammaln = xp.special.gammaln
    ways = gammaln(size + counts) - gammaln(size) - gammaln(counts + 1)
    likelihood = ways - size * xp.log1p(mean / size) - xp.log1p(size / mean) * counts
    return xp.to_mlx(-xp.mean(likelihood))


def new_run(seed):
    mx.random.seed(seed)
    layers = nn.Linear(1, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 2)
    return nn.Sequential(*layers), optim.Adam(optim.cosine_decay(0.01, STEPS))


def train(model, optimizer, until):
    loss_and_gradients = nn.value_and_grad(model, loss)
    for step in range(optimizer.step.item(), until):
        value, gradients = loss_and_gradients(model, *batch(step))
        optimizer.update(model, gradients)
        mx.eval(model.parameters(), optimizer.state)
    print(f"Step {until}: loss {value.item():.6f}")


straight, optimizer = new_run(seed=0)
train(straight, optimizer, STEPS)

model, optimizer = new_run(seed=0)
train(model, optimizer, STEPS // 2)
xp.save_weights("run.safetensors", {"model": model, "optimizer": optimizer.state})

model, optimizer = new_run(seed=1)  # As a new process would start.
optimizer.init(model.trainable_parameters())
run = xp.load_weights("run.safetensors", like={"model": model, "optimizer": optimizer.state})
model, optimizer.state = run["model"], run["optimizer"]
train(model, optimizer, STEPS)

is_same = all(xp.tree_flatten(xp.tree_map(lambda a, b: xp.all(a == b), model, straight)).values())
print("The resumed run reached", "the same weights." if is_same else "other weights.")

grid = xp.linspace(-1, 1, 200, dtype=xp.float32)[:, None]
learned = xp.exp(model(grid)[:, 0])  # Our arrays pass through MLX's layers.
figure = Figure(figsize=(7, 3), layout="constrained")
axes = figure.subplots(subplot_kw={"xlabel": "Input", "ylabel": "Count"})
axes.plot(*map(np.array, batch(STEPS)), ".", color="0.7", label="Held-out data")
axes.plot(grid, true_mean(np.asarray(grid)), "--", label="True mean")
axes.plot(grid, learned, label="Learned mean")
axes.legend()
figure.savefig("counts.png")
sys.exit(0 if is_same else 1)
