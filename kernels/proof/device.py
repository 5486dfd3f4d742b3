"""The part of a proof that runs on the device: poison, guards and the comparison.

MLX allocates a kernel's outputs itself, and can only fill them with a float. So a kernel under
proof gets our buffers as extra inputs, and writes into those. MLX does not know of such writes,
which is why each of these launches is waited for.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import mlx.core as mx
import numpy as np

from .. import float64
from ..runtime.arrays import COMPLEX128, AnyArray, bits_of
from ..runtime.kernel import Kernel, run
from ..runtime.launch import Definition, Launch, Template
from ..runtime.sources import read_source
from ..runtime.target import Dialect, Target
from .case import Case, Status

POISONS = (0xFFFFFFFF, 0x5A5A5A5A)
#: Room for a whole threadgroup that overruns with 8-byte elements.
GUARD_BYTES = 8192
MAX_BYTES = 2**32 - 2 * GUARD_BYTES

_GROUP = 256
_MAX_THREADS = 2**18
_ITEMS_PER_THREAD = 64
_UNSIGNED = {1: mx.uint8, 2: mx.uint16, 4: mx.uint32, 8: mx.uint64}
_FRACTION_BITS = {
    mx.float16: 10,
    mx.bfloat16: 7,
    mx.float32: 23,
    mx.complex64: 23,
    mx.float64: 52,
    COMPLEX128: 52,
}


def _define(name: str, inputs: Sequence[str], output: str, *, reals: bool = False) -> Definition:
    headers: dict[Dialect, str] = {
        "metal": read_source("proof_prelude.metal"),
        "cuda": read_source("proof_prelude.cu"),
    }
    for dialect in headers:
        headers[dialect] += read_source("proof_common.h")
        if reals:
            headers[dialect] += float64.header(dialect, False) + read_source("proof_real.h")
    source = read_source(f"{name}.h")
    kernel = Kernel(name, [*inputs, "args"], [output], source, headers, standalone=True)
    return replace(kernel.definition, written_inputs=("table",) if "table" in inputs else ())


_POISON = _define("proof_poison", [], "filled")
_GUARD = _define("proof_guard", ["table", "filled"], "done")
_COMPARE = _define(
    "proof_compare",
    ["table", "control0", "control1", "candidate0", "candidate1"],
    "done",
    reals=True,
)


def _launch(
    definition: Definition,
    target: Target,
    inputs: Sequence[mx.array],
    items: int,
    args: Sequence[int],
    output_words: int = 1,
    template: Template = (),
) -> mx.array:
    threads = min(-(-items // _ITEMS_PER_THREAD), _MAX_THREADS)
    launch = Launch(
        inputs=(*inputs, mx.array(np.array([threads, *args], np.uint32))),
        output_shapes=((output_words,),),
        output_dtypes=(mx.uint32,),
        grid=(threads, 1, 1),
        threadgroup=(_GROUP, 1, 1),
        template=template,
        init_value=None,
        verbose=False,
    )
    (output,) = run(definition, target, launch)
    target.evaluate(output)
    return output


@dataclass(frozen=True, slots=True)
class Guarded:
    """A buffer of 32-bit words: `size` bytes of payload, then poison."""

    words: mx.array
    size: int
    poison: int

    @classmethod
    def allocate(cls, target: Target, size: int, poison: int, pattern: bytes) -> "Guarded":
        if size > MAX_BYTES:
            raise ValueError(f"a proof takes outputs of up to {MAX_BYTES} bytes, got {size}")
        count = (size + GUARD_BYTES + 7) // 8 * 2
        payload = np.frombuffer(pattern * (8 // len(pattern)), np.uint32).tolist()
        words = _launch(_POISON, target, [], count, [count, size, poison, *payload], count)
        return cls(words, size, poison)

    def payload(self, target: Target, shape: tuple[int, ...], dtype: mx.Dtype) -> mx.array:
        stream = target.stream
        elements = mx.view(self.words, dtype, stream=stream)
        flat = mx.as_strided(elements, (math.prod(shape),), (1,), stream=stream)
        return mx.reshape(flat, shape, stream=stream)


def run_guarded(
    definition: Definition, target: Target, launch: Launch, poison: int
) -> list[Guarded]:
    """Run a launch with a poisoned and guarded buffer in place of each output."""
    buffers = []
    for shape, dtype in zip(launch.output_shapes, launch.output_dtypes, strict=True):
        pattern = poison.to_bytes(4, "little")
        if launch.init_value is not None:
            initial = mx.astype(mx.array(float(launch.init_value)), dtype, stream=target.stream)
            initial = mx.view(initial, _UNSIGNED[dtype.size], stream=target.stream)
            target.evaluate(initial)
            pattern = np.asarray(initial).tobytes()
        buffers.append(Guarded.allocate(target, math.prod(shape) * dtype.size, poison, pattern))
    types = tuple((f"proof_type{i}", dtype) for i, dtype in enumerate(launch.output_dtypes))
    redirected = replace(
        launch,
        inputs=(*launch.inputs, *(buffer.words for buffer in buffers)),
        output_shapes=((1,),),
        output_dtypes=(mx.uint32,),
        template=launch.template + types,
        init_value=None,
    )
    target.evaluate(*run(_redirect(definition, target.dialect), target, redirected))
    return buffers


def _redirect(definition: Definition, dialect: Dialect) -> Definition:
    """The same body, in which each output's name points into an extra input."""
    pointer = "{}*"
    if dialect == "metal":
        pointer = "device atomic<{}>*" if definition.atomic_outputs else "device {}*"
    buffers, prologue = [], ""
    for i, name in enumerate(definition.output_names):
        buffers.append(f"proof_buffer{i}")
        kind = pointer.format(f"proof_type{i}")
        prologue += f"{kind} {name} = ({kind})proof_buffer{i};\n"
    return replace(
        definition,
        input_names=(*definition.input_names, *buffers),
        output_names=("proof_done",),
        written_inputs=tuple(buffers),
        prologue=prologue,
    )


class StatusTable:
    """One slot of findings for each case, kept on the device until `read`."""

    SLOTS = 4096

    def __init__(self, target: Target) -> None:
        self._target = target
        self._table = Guarded.allocate(target, 8 * self.SLOTS, 0, b"\0").words

    def check_guard(self, slot: int, buffer: Guarded, finding: Status) -> None:
        args = [buffer.words.size, buffer.size, buffer.poison, slot, int(finding)]
        _launch(_GUARD, self._target, [self._table, buffer.words], GUARD_BYTES // 4, args)

    def compare(self, slot: int, case: Case, runs: Sequence[AnyArray], first_position: int) -> None:
        """`runs` is one output of the control's two runs, then of the candidate's two."""
        stream, dtype = self._target.stream, runs[0].dtype
        parts = 2 if dtype in (mx.complex64, COMPLEX128) else 1
        unsigned = _UNSIGNED[dtype.size // parts]
        if not (count := runs[0].size * parts):
            return
        flat = [mx.reshape(bits_of(x), (-1,), stream=stream) for x in runs]
        bits = [mx.view(mx.contiguous(x, stream=stream), unsigned, stream=stream) for x in flat]
        tolerances = np.array([case.atol, case.rtol], np.float64).view(np.uint32).tolist()
        args = [count, slot, first_position, _FRACTION_BITS.get(dtype, 0), parts]
        args += [case.ulps, int(case.allow_nonfinite), *POISONS, *tolerances]
        template = (("U", unsigned),)
        _launch(_COMPARE, self._target, [self._table, *bits], count, args, template=template)

    def read(self) -> list[tuple[Status, int | None]]:
        """Each slot's status, and the position of its first bad element."""
        slots = np.array(self._table)[: 2 * self.SLOTS].reshape(-1, 2).tolist()
        return [(Status(bits), 0xFFFFFFFF - bad if bad else None) for bits, bad in slots]
