"""Runs a random program as a function under a transform, and compares its arrays with NumPy's."""

import re

import mlx.core as mx
import numpy as np

from mlxbackend import TraceError

from .running import Reference, Runner

#: These read values, which a transform refuses.
_READS = re.compile(r"\b[hm]\d+\b|\b(see|evaluate|pickle)\b")
_REFUSALS = re.compile("no fixed output shape|MLX is tracing")


def _member(values, number):
    """The inputs of each member of a batch differ, and stay valid as indices."""
    return np.array(np.flip(values)) if number else values


def _run_on_numpy(program, member, is_shared):
    """The arrays that the program takes in and those that it leaves, or its first bad statement."""
    model, inputs = Reference(shares=False), []

    def take_in(values):
        inputs.append(_member(np.array(values), member * (not is_shared(len(inputs)))))
        return inputs[-1].copy()

    model.names["from_numpy"] = take_in
    for statement in program:
        try:
            model.execute(statement)
        except (NameError, TypeError, ValueError, IndexError, Warning):
            return statement
    return inputs, list(model.held("v").values())


def _as_function(xp, program):
    def function(*inputs):
        runner, given = Runner(xp), iter(inputs)
        # A member of a vector is a scalar, where the program takes a 0-d array.
        runner.names["from_numpy"] = lambda _: xp.asarray(next(given), copy=True)
        for statement in program:
            try:
                runner.execute(statement)
            except Exception as error:
                error.statement = statement
                raise
        return list(runner.held("v").values())

    return function


def _under_grad(xp, function, inputs):
    floats = [i for i, x in enumerate(inputs) if x.dtype.kind in "fc"]

    def loss(anchor, *inputs):
        results = function(*inputs)
        return sum([xp.sum(x.real) for x in results if x.dtype.kind in "fc"], anchor), results

    arguments = xp.asarray(0.0), *map(xp.asarray, inputs)
    gradients, results = xp.grad(loss, [0, *(i + 1 for i in floats)], has_aux=True)(*arguments)
    assert all(np.isfinite(np.asarray(x)).all() for x in gradients)
    return [results]


def _under_mlxs_grad(xp, function, inputs):
    """The gradient must be that of our own `grad`. MLX has no complex128, so that enters inside."""
    traced = [i for i, x in enumerate(inputs) if x.dtype.kind == "f"]
    kept = []

    def loss(anchor, *floats):
        given = dict(zip(traced, floats, strict=True))
        kept[:] = function(*[given.get(i, xp.asarray(x)) for i, x in enumerate(inputs)])
        return sum([xp.sum(x.real) for x in kept if x.dtype.kind in "fc"], anchor)

    arguments = [xp.asarray(0.0), *[xp.asarray(inputs[i]) for i in traced]]
    with mx.stream(mx.cpu):
        in_mlx = mx.grad(lambda data: xp.to_mlx(loss(*map(xp.asarray, data))))
        found, results = in_mlx(list(map(xp.to_mlx, arguments))), list(kept)
    for one, wanted in zip(found, xp.grad(lambda arrays: loss(*arrays))(arguments), strict=True):
        np.testing.assert_allclose(np.array(one), np.asarray(wanted), rtol=1e-3)
    return [results]


def _transformed(xp, transform, program, members, is_shared):
    """For each member, the arrays that the program leaves."""
    function, inputs = _as_function(xp, program), members[0][0]
    if transform == "grad":
        return _under_grad(xp, function, inputs)
    if transform == "mx.grad":
        return _under_mlxs_grad(xp, function, inputs)
    if transform == "compile":
        compiled = xp.compile(function)
        return [compiled(*map(xp.asarray, given)) for given, _ in members]
    axes = [None if is_shared(i) else -(i % 2) for i in range(len(inputs))]
    stacks = [
        xp.asarray(pair[0] if axis is None else np.stack(pair, axis))
        for axis, *pair in zip(axes, *[given for given, _ in members], strict=True)
    ]
    results = xp.vmap(function, axes)(*stacks)
    return [[x[member] for x in results] for member in range(2)]


def check_transformed(xp, transform, program):
    """Statements that NumPy or the transform must refuse are dropped. Gives how many are left."""
    program = [one for one in program if not _READS.search(one)]

    def is_shared(number):
        return transform == "vmap" and number % 3 == 1

    while True:
        members = [_run_on_numpy(program, member, is_shared) for member in range(2)]
        if bad := [one for one in members if isinstance(one, str)]:
            program.remove(bad[0])
            continue
        try:
            found = _transformed(xp, transform, program, members, is_shared)
            break
        except Exception as error:
            if not (isinstance(error, TraceError) and _REFUSALS.search(str(error))):
                error.add_note("\n".join([*program, "in:", getattr(error, "statement", "")]))
                raise
            program.remove(error.statement)
    for results, (_, expected) in zip(found, members, strict=False):
        for number, (result, values) in enumerate(zip(results, expected, strict=True)):
            label = "\n".join([*program, f"array {number}"])
            np.testing.assert_array_equal(np.asarray(result), values, label, strict=True)
    return len(program)
