"""Makes several writes into an array with one launch."""

from collections.abc import Sequence
from string import Template
from typing import NamedTuple

from ...runtime.arrays import AnyArray, bits_of
from ...runtime.kernel import Kernel
from ...runtime.launch import Launch
from ...runtime.recent import Recent
from ...runtime.sources import read_source
from ...runtime.target import Target
from ..common import GROUP_SIZE
from ..elementwise.math_dialects import SPELLINGS
from ..elementwise.operands import Launcher, launcher

MAX_RUNS = 8

_KERNEL = Kernel(
    "splice",
    ["old", *[f"in{k}" for k in range(MAX_RUNS)]],
    ["out"],
    source={
        dialect: Template(read_source("splice.h")).substitute(thread_index=spelling.thread_index)
        for dialect, spelling in SPELLINGS.items()
    },
    standalone=True,
)
_launchers: Recent[Launcher] = Recent()


class Run(NamedTuple):
    """`old.flat[start + i] = values.flat[offset + i * stride]` for each `i` below `length`."""

    values: AnyArray
    start: int
    length: int
    offset: int
    stride: int


def splice(target: Target, old: AnyArray, runs: Sequence[Run]) -> AnyArray:
    """`old` after at most `MAX_RUNS` writes of its own dtype, outside transforms."""
    runs = [*runs, *[Run(old, 0, 0, 0, 0)] * (MAX_RUNS - len(runs))]
    inputs, key = (old, *[run.values for run in runs]), (target, old.dtype, old.shape)
    if (launch := _launchers.get(key)) is None:
        group = min(old.size, GROUP_SIZE)
        example = Launch(inputs, (old.shape,), (old.dtype,), (old.size, 1, 1), (group, 1, 1), ())
        launch = _launchers.keep(key, launcher(target, _KERNEL, example, (old.size,)))
    words = [word for run in runs for word in run[1:]]
    result: AnyArray = launch(list(map(bits_of, inputs)), words)[0]
    return result
