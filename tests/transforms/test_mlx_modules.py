"""MLX's modules and optimizers with our arrays. The reference is MLX alone."""

import copy
import inspect
import sys
from dataclasses import dataclass

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optim
import numpy as np
import pytest
from child_process import run
from mlx.utils import tree_flatten

import mlxbackend
from mlxbackend import TraceError

RNG = np.random.default_rng(0)
IMAGES, LABELS = RNG.normal(size=(6, 5, 5, 2)).astype("float32"), RNG.integers(3, size=6)


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = [nn.Conv2d(2, 4, 3, stride=(1, 2)), nn.BatchNorm(4)]
        self.head = nn.Linear(4, 3)

    def __call__(self, x):
        for layer in self.layers:
            x = layer(x)
        return self.head(mx.mean(nn.relu(x), axis=(1, 2)))


@pytest.fixture
def twins():
    mx.random.seed(0)
    model = Network()
    model.layers[0].freeze(keys="bias")
    mx.eval(model.parameters())
    return model, copy.deepcopy(model)


def their_loss(model):
    return nn.losses.cross_entropy(model(mx.array(IMAGES)), mx.array(LABELS), reduction="mean")


def our_loss(model, images, labels):
    return mlxbackend.nn.cross_entropy(model(images), labels)


def their_steps(model, optimizer, count):
    for _ in range(count):
        optimizer.update(model, nn.value_and_grad(model, their_loss)(model)[1])


def assert_same(found, wanted):
    found, wanted = dict(tree_flatten(found)), dict(tree_flatten(wanted))
    assert found.keys() == wanted.keys()
    for name, x in wanted.items():
        np.testing.assert_allclose(np.array(found[name]), x, rtol=1e-3, atol=2e-5, err_msg=name)


def test_our_arrays_pass_through_layers_and_functions(xp, twins):
    logits = twins[0](xp.asarray(IMAGES))
    assert logits.device == xp.device
    assert_same([logits], [twins[1](mx.array(IMAGES))])
    losses = nn.losses.cross_entropy(nn.gelu(logits), targets=xp.asarray(LABELS))
    wanted = xp.nn.cross_entropy(xp.nn.gelu(logits), xp.asarray(LABELS), reduction="none")
    assert type(losses) is mlxbackend.Array
    assert_same([losses], [np.asarray(wanted)])
    assert type(nn.relu(twins[0](mx.array(IMAGES)))) is mx.array


def test_a_layer_takes_integers_keywords_and_float64(xp):
    embedded = nn.Embedding(5, 4)(xp.asarray([[1, 2, 4]]))
    hidden, cell = nn.LSTM(4, 2)(embedded, hidden=xp.zeros((1, 2), dtype="float32"))
    assert hidden.shape == cell.shape == (1, 3, 2) and hidden.device == xp.device
    assert nn.Linear(2, 1)(xp.ones(2, dtype="float64")).dtype == xp.float64


@pytest.mark.parametrize("imports", ["mlxbackend, mlx.optimizers", "mlx.optimizers, mlxbackend"])
def test_the_order_of_imports_does_not_matter(imports):
    script = f"""
import {imports}
x = mlxbackend.ones(2, dtype="float32")
assert type(mlx.nn.Linear(2, 1)(x)) is mlxbackend.Array
assert mlx.optimizers.SGD(0.5).apply_gradients([x], [x])[0].tolist() == [0.5, 0.5]
"""
    run(sys.executable, "-W", "error", "-c", script)


def test_grad_by_a_module_gives_what_mlx_gives(xp, twins):
    ours, theirs = twins
    weight = ours.head.weight
    found = xp.value_and_grad(our_loss)(ours, xp.asarray(IMAGES), xp.asarray(LABELS))
    assert_same(found, nn.value_and_grad(theirs, their_loss)(theirs))
    assert_same(ours.parameters(), theirs.parameters())  # With the running statistics.
    assert ours.head.weight is weight


def test_mlxs_value_and_grad_takes_our_loss(xp, twins):
    ours, theirs = twins

    def loss(images, labels):
        return xp.to_mlx(our_loss(ours, xp.asarray(images), labels))

    wanted = nn.value_and_grad(theirs, their_loss)(theirs)
    both = nn.value_and_grad(ours, loss)
    for function in (both, mx.compile(both, inputs=ours.state, outputs=ours.state)):
        assert_same(function(mx.array(IMAGES), mx.array(LABELS)), wanted)


def test_a_gradient_by_the_input_nests_in_ours_and_is_refused_in_mlxs(xp):
    layer, x = nn.Linear(2, 1, bias=False), xp.ones(2, dtype="float32")

    def penalty(layer):
        return xp.sum(xp.grad(lambda x: xp.sum(layer(x)))(x) ** 2)

    assert_same(xp.grad(penalty)(layer), {"weight": 2 * layer.weight})
    with pytest.raises(TraceError, match="ours for both"):
        nn.value_and_grad(layer, lambda: xp.to_mlx(penalty(layer)))()


@pytest.mark.parametrize("inner", ["vmap", "checkpoint", "compile"])
@pytest.mark.parametrize("outer", [lambda f: f, mlxbackend.compile], ids=["eager", "compiled"])
def test_a_module_that_an_inner_transform_captures_keeps_its_gradient(xp, inner, outer):
    layer, x = nn.Linear(2, 3), xp.asarray(IMAGES[0, 0])
    weight = layer.weight

    def loss(layer, x, transform):
        return xp.sum(xp.tanh(transform(layer)(x)))

    for argnums in (0, (0, 1)):
        found = outer(xp.grad(loss, argnums))(layer, x, getattr(xp, inner))
        assert_same(found, xp.grad(loss, argnums)(layer, x, lambda f: f))
    assert_same([layer.weight], [weight])


class Trainer:
    def __init__(self, model, optimizer):
        self.model, self.optimizer = model, optimizer


@pytest.mark.parametrize("style", ["eager", "passed", "captured", "in an object"])
def test_training_matches_mlxs(xp, twins, style):
    def adam():
        return optim.AdamW(optim.cosine_decay(0.01, 5), bias_correction=True)

    (model, theirs), optimizer, runs = twins, adam(), []

    def step(model, optimizer, *batch):
        runs.append(None)
        optimizer.update(model, xp.grad(our_loss)(model, *batch))

    function, given = {
        "eager": (step, (model, optimizer)),
        "passed": (xp.compile(step), (model, optimizer)),
        "captured": (xp.compile(lambda *batch: step(model, optimizer, *batch)), ()),
        "in an object": (
            xp.compile(lambda own, *batch: step(own.model, own.optimizer, *batch)),
            (Trainer(model, optimizer),),
        ),
    }[style]
    for _ in range(4):
        function(*given, xp.asarray(IMAGES), xp.asarray(LABELS))
    their_steps(theirs, reference := adam(), 4)
    assert_same(model.parameters(), theirs.parameters())
    assert_same(optimizer.state, reference.state)
    assert len(runs) == (4 if style == "eager" else 2)  # The first step creates the moments.


def test_compile_follows_a_modules_weights_and_mode(xp, twins):
    ours, theirs = twins
    predict = xp.compile(lambda images: ours(images))
    for change in (
        lambda model: model,
        lambda model: model.eval(),
        lambda model: model.apply(lambda x: x * 2),
        lambda model: setattr(model.layers[1], "eps", 3.0),
        lambda model: model.train(),
    ):
        change(ours), change(theirs)
        assert_same([predict(xp.asarray(IMAGES))], [theirs(mx.array(IMAGES))])


def test_mlxs_dropout_is_fresh_under_compile_and_refused_where_it_would_differ(xp):
    layer, x = nn.Dropout(0.5), xp.ones(200, dtype="float32")
    compiled = xp.compile(lambda x: layer(x))
    assert len({tuple(compiled(x).tolist()) for _ in range(3)}) == 3
    with pytest.raises(TraceError, match=r"mx\.random"):
        xp.grad(xp.checkpoint(lambda x: xp.sum(layer(x))))(x)


@pytest.mark.parametrize("transform", ["grad", "compile"])
def test_a_failure_leaves_the_module_and_the_optimizer_whole(xp, twins, transform):
    (ours, theirs), optimizer = twins, optim.Adam(0.1)

    def fails(model, x):
        if transform == "compile":
            optimizer.update(model, xp.grad(our_loss)(model, x, xp.asarray(LABELS)))
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        getattr(xp, transform)(fails)(ours, xp.asarray(IMAGES))
    their_steps(ours, optimizer, 1), their_steps(theirs, optim.Adam(0.1), 1)
    assert_same(ours.parameters(), theirs.parameters())
    assert mx.random.uniform().item() < 1


def test_a_module_is_a_container(xp, twins, tmp_path):
    model = twins[0].eval()
    assert set(xp.tree_flatten(model)) == set(dict(tree_flatten(model.parameters())))
    doubled = xp.tree_map(lambda x: 2 * x, model)
    assert type(doubled) is Network and doubled.layers[0].stride == (1, 2) and not doubled.training
    assert_same(doubled.parameters(), twins[1].apply(lambda x: 2 * x).parameters())

    xp.save_weights(path := tmp_path / "model.safetensors", doubled)
    assert_same(xp.load_weights(path, like=model).parameters(), doubled.parameters())
    assert_same(Network().load_weights(str(path)).parameters(), doubled.parameters())


def test_vmap_checkpoint_and_jvp_take_a_module(xp):
    layers, x = [nn.Linear(3, 2) for _ in range(4)], xp.asarray(IMAGES[0, :3, 0, 0])
    ensemble = xp.tree_map(lambda *parts: xp.stack(parts), *layers)
    outputs = xp.vmap(lambda layer: layer(x))(ensemble)
    assert_same([outputs], [np.stack([layer(x) for layer in layers])])

    def loss(layer):
        return xp.sum(layer(x) ** 2)

    gradient = xp.grad(loss)(layers[0])
    assert_same(xp.grad(xp.checkpoint(loss))(layers[0]), gradient)
    _, slope = xp.jvp(loss, [layers[0]], [gradient])
    assert float(slope) == pytest.approx(sum(float(xp.sum(g * g)) for g in gradient.values()), 1e-4)


def new_optimizer(name):
    if name == "MultiOptimizer":
        return optim.MultiOptimizer([optim.Adam(0.1), optim.SGD(0.2)], [lambda _, x: x.ndim > 1])
    return getattr(optim, name)(learning_rate=0.1)


OPTIMIZERS = [
    name
    for name, one in vars(optim).items()
    if inspect.isclass(one) and issubclass(one, optim.Optimizer) and one is not optim.Optimizer
]


@dataclass
class Weights:
    matrix: object
    others: list


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("is_compiled", [False, True])
def test_every_optimizer_updates_our_containers(xp, name, is_compiled):
    ours = Weights(xp.asarray(IMAGES[0, 0]), [xp.asarray(IMAGES[1, 0, 0])])
    theirs = {"matrix": mx.array(IMAGES[0, 0]), "others": [mx.array(IMAGES[1, 0, 0])]}
    optimizer, reference = new_optimizer(name), new_optimizer(name)

    def step(weights):
        return optimizer.apply_gradients(xp.tree_map(xp.sin, weights), weights)

    step = xp.compile(step) if is_compiled else step
    for _ in range(3):
        ours = step(ours)
        slopes = {"matrix": mx.sin(theirs["matrix"]), "others": [mx.sin(theirs["others"][0])]}
        theirs = reference.apply_gradients(slopes, theirs)
    assert type(ours) is Weights and ours.matrix.device == xp.device
    assert_same(vars(ours), theirs)


@pytest.mark.parametrize("form", [lambda x: x, lambda x: [x, x], lambda x: {"0.a": x, "b": (x,)}])
@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16"])
def test_an_optimizer_takes_any_container_and_dtype(xp, form, dtype):
    weights, optimizer = form(xp.ones(2, dtype=dtype)), optim.SGD(0.5, momentum=0.5)
    optimizer.init(weights)
    updated = optimizer.apply_gradients(weights, weights)
    assert xp.tree_map(lambda x: (x.dtype.name, x.tolist()), updated) == form((dtype, [0.5, 0.5]))


def test_parameters_without_a_gradient_stay_and_a_wrong_gradient_is_named(xp):
    weights, optimizer = {"a": xp.ones(2), "b": xp.ones(3)}, optim.SGD(1.0)
    optimizer.update(weights, {"a": xp.ones(2)})
    assert (weights["a"].tolist(), weights["b"].tolist()) == ([0, 0], [1, 1, 1])
    with pytest.raises(ValueError, match="no parameter 'b'"):
        optimizer.update(weights, {"b": xp.ones(1)})


def test_an_optimizer_that_a_transform_cannot_follow_is_refused(xp):
    hidden, x = iter([optim.SGD(1.0)] * 2), xp.ones((2, 2), dtype="float32")
    with pytest.raises(TraceError, match="pass it as an argument"):
        xp.compile(lambda x: next(hidden).apply_gradients(x, x))(x)
    with pytest.raises(TraceError, match="under vmap"):
        xp.vmap(lambda x: next(hidden).apply_gradients(x, x))(x)


def test_nothing_is_copied_on_a_gpu(gpu_xp):
    """A copy of the array or of the weights would double the memory in use."""
    xp, layer = gpu_xp, nn.Identity()
    layer.weight = mx.ones((1024, 1024))
    x = xp.ones((1024, 1024), dtype="float32") + xp.asarray(1, dtype="float32")
    mx.eval(xp.to_mlx(x), layer.weight)
    before, kept = mx.get_active_memory(), [xp.to_mlx(layer(x))]
    kept.append(xp.tree_map(lambda x: x, layer).weight)
    kept += mx.vjp(lambda m: xp.to_mlx(xp.asarray(m)), [layer.weight], [layer.weight])[0]
    mx.eval(kept)
    assert mx.get_active_memory() - before < x.nbytes // 8
