"""Calls of `nn` over a seeded grid of options. Each takes `nn` or PyTorch's `functional`."""

import itertools
import math
import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..array.handle import HostArray


class Case(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def __call__(self, nn: Any, convert: Callable[[HostArray], Any]) -> list[Any]:
        """The results, as a list. `convert` takes each NumPy array, in a fixed order."""
        arguments = [convert(x) if isinstance(x, np.ndarray) else x for x in self.arguments]
        options = {
            k: convert(x) if isinstance(x, np.ndarray) else x for k, x in self.options.items()
        }
        if self.name == "ctc_loss":  # PyTorch's gradient is right only through a log_softmax.
            arguments[0] = nn.log_softmax(arguments[0], -1)
        result = getattr(nn, self.name)(*arguments, **options)
        return list(result) if isinstance(result, tuple) else [result]

    @property
    def arrays(self) -> list[HostArray]:
        return [x for x in (*self.arguments, *self.options.values()) if isinstance(x, np.ndarray)]

    def varies(self, x: HostArray) -> bool:
        """Whether the gradient by this array is compared."""
        constant = [self.options.get(name) for name in ("running_mean", "running_var")]
        if "cross_entropy" in self.name or self.name == "nll_loss":
            constant += [self.options.get("weight"), self.options.get("pos_weight")]
        return x.dtype.kind == "f" and not any(x is one for one in constant)

    def __str__(self) -> str:
        def short(x: Any) -> Any:
            return f"{x.dtype.kind}{list(x.shape)}" if isinstance(x, np.ndarray) else x

        parts = [*map(short, self.arguments), *(f"{k}={short(v)}" for k, v in self.options.items())]
        return f"{self.name}({', '.join(map(str, parts))})"


def normal(*shape: int, seed: int = 0) -> HostArray:
    """Exact in float32, so that every dtype sees the same numbers."""
    values = np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)
    return np.asarray(values, np.float64)


def labels(below: int, *shape: int) -> HostArray:
    return np.random.default_rng(shape).integers(below, size=shape)


def grid(count: int, **choices: Sequence[Any]) -> list[dict[str, Any]]:
    """A seeded sample of all combinations, in which each choice of each option comes up."""
    combinations = [
        dict(zip(choices, one, strict=True)) for one in itertools.product(*choices.values())
    ]
    random.Random(zlib.crc32(repr(list(choices)).encode())).shuffle(combinations)
    chosen = combinations[:count]
    for name, values in choices.items():
        for value in values:
            if not any(one[name] is value for one in chosen):
                chosen.append(next(one for one in combinations if one[name] is value))
    return chosen


def call(name: str, *arguments: Any, **options: Any) -> Case:
    return Case(name, arguments, options)


LENGTHS = (9, 8, 7)


def convolutions() -> Iterator[Case]:
    for dims in (1, 2, 3):
        uneven, kernel = (2, 1, 3)[:dims], (3, 2, 2)[:dims]
        choices: dict[str, Any] = {
            "stride": [1, 2, uneven],
            "dilation": [1, uneven],
            "groups": [1, 2, 4],
        }
        x = normal(2, 4, *LENGTHS[:dims])
        for options in grid(8, padding=[0, 1, 3, uneven], bias=[None, normal(8)], **choices):
            yield call(f"conv{dims}d", x, normal(8, 4 // options["groups"], *kernel), **options)
        for options in grid(8, padding=[0, 1, uneven], output_padding=[0, 1], **choices):
            if min(np.maximum(options["stride"], options["dilation"]).ravel()) == 1:
                options["output_padding"] = 0
            weight = normal(4, 8 // options["groups"], *kernel)
            yield call(f"conv_transpose{dims}d", x, weight, normal(8), **options)
        for padding in ("same", "valid"):
            yield call(
                f"conv{dims}d", x[0], normal(3, 4, *kernel), padding=padding, dilation=uneven
            )
        yield call(f"conv_transpose{dims}d", x[0], normal(4, 3, *kernel))
    yield call("conv1d", normal(1, 2, 60), normal(2, 2, 20), stride=3, padding=2, dilation=2)
    yield call("conv_transpose1d", normal(1, 2, 6), normal(2, 2, 20), stride=3)
    # Gradients of these have the same shapes and padding, and differ only in their stride.
    for stride, length in ((2, 9), (3, 12)):
        yield call("conv2d", normal(1, 8, length, length), normal(8, 8, 3, 3), stride=stride)
        yield call("conv_transpose2d", normal(1, 8, 4, 4), normal(8, 8, 3, 3), stride=stride)
    yield call("conv2d", normal(0, 2, 5, 5), normal(3, 2, 3, 3))
    for options in grid(
        6, kernel_size=[2, (3, 2)], dilation=[1, 2], padding=[0, (1, 2)], stride=[1, (2, 3)]
    ):
        yield call("unfold", normal(2, 3, 9, 8), **options)
        size, dilation, widths, steps = (np.broadcast_to(v, 2) for v in options.values())
        counts = (np.array([9, 8]) + 2 * widths - dilation * (size - 1) - 1) // steps + 1
        yield call("fold", normal(2, 3 * size.prod(), counts.prod()), (9, 8), **options)
    yield call("unfold", normal(3, 4, 4), 2)
    yield call("fold", normal(12, 9), 4, 2)


def pools() -> Iterator[Case]:
    for dims in (1, 2, 3):
        x = normal(2, 2, *LENGTHS[:dims])
        choices: dict[str, Any] = {
            "kernel_size": [2, 3, (3, 4, 2)[:dims]],
            "stride": [None, 1, 2, 4],
            "padding": [0, 1],
        }
        choices["ceil_mode"] = [False, True]
        for options in grid(8, count_include_pad=[True, False], **choices):
            yield call(f"avg_pool{dims}d", x, **options)
        for options in grid(8, dilation=[1, 2], return_indices=[False, True], **choices):
            yield call(f"max_pool{dims}d", x, **options)
        yield call(f"max_pool{dims}d", np.round(x[0]), 3, 2, 1, return_indices=True)  # Ties.
        for size in (1, 4, 11, (3, None, 5)[:dims]):
            yield call(f"adaptive_avg_pool{dims}d", x, size)
            yield call(f"adaptive_max_pool{dims}d", x, size, return_indices=size != 4)
    yield call("avg_pool2d", normal(3, 8, 8), 2, divisor_override=3)
    yield call("max_pool2d", normal(3, 8, 8), 2)


def resizes() -> Iterator[Case]:
    targets: list[Any] = [
        {"size": 4},
        {"size": 13},
        {"size": 1},
        {"scale_factor": 2},
        {"scale_factor": 1.7},
    ]
    targets += [{"scale_factor": 0.6}, {"scale_factor": 1.15}]
    targets += [{"scale_factor": 1.7, "recompute_scale_factor": True}]
    for dims, smooth in ((1, ["linear"]), (2, ["bilinear", "bicubic"]), (3, ["trilinear"])):
        x = normal(1, 2, *LENGTHS[:dims])
        for one in grid(8, target=targets, mode=["nearest", "nearest-exact", "area"]):
            yield call("interpolate", x, mode=one["mode"], **one["target"])
        for one in grid(8 * len(smooth), target=targets, mode=smooth, align_corners=[False, True]):
            yield call("interpolate", x, **one.pop("target"), **one)
    # The length stays. In other modes, PyTorch's gradient is then not that of its own values.
    yield call("interpolate", normal(1, 2, 9, 8), scale_factor=1.05, mode="bilinear")
    yield call("interpolate", normal(1, 2, 9, 8), scale_factor=1.05)
    for size, mode in itertools.product([(4, 3), (13, 5)], ["bilinear", "bicubic"]):
        yield call("interpolate", normal(1, 2, 9, 8), size, mode=mode, antialias=True)
    choices: dict[str, Any] = {
        "padding_mode": ["zeros", "border", "reflection"],
        "align_corners": [False, True],
    }
    for options in grid(18, mode=["bilinear", "nearest", "bicubic"], **choices):
        yield call("grid_sample", normal(2, 2, 5, 4), 1.5 * normal(2, 3, 6, 2), **options)
    for options in grid(5, mode=["bilinear", "nearest"], **choices):
        yield call("grid_sample", normal(2, 2, 3, 1, 4), normal(2, 2, 3, 2, 3), **options)
    for one in grid(5, stride=[1, 2], padding=[0, 1], dilation=[1, 2], groups=[1, 2], sets=[1, 2]):
        groups, sets = one.pop("groups"), one.pop("sets")
        counts = (
            np.array([7, 6]) + 2 * one["padding"] - one["dilation"] * np.array([2, 1]) - 1
        ) // one["stride"] + 1
        mask = normal(2, 6 * sets, *counts) if sets == 1 else None
        # No offset is whole in any dtype, since the slope jumps there.
        offset = (np.round(8 * normal(2, 12 * sets, *counts)) + 0.5) / 8
        weight = normal(6, 4 // groups, 3, 2)
        yield call("deform_conv2d", normal(2, 4, 7, 6), offset, weight, normal(6), mask=mask, **one)


def norms() -> Iterator[Case]:
    x = 3 + normal(3, 4, 2, 5)
    for shape in ((5,), (2, 5)):
        for options in grid(4, weight=[None, normal(*shape)], bias=[None, normal(*shape, seed=1)]):
            yield call("layer_norm", x, shape, **options)
        yield call("rms_norm", x, shape, eps=1e-3)
        yield call("rms_norm", x, shape, normal(*shape), eps=1e-6)
    for length in (8, 1028, 2051):  # Rows of whole packs for a SIMD group and for more, and not.
        rows, weight = 3 + normal(3, length), normal(length)
        yield call("layer_norm", rows, (length,), weight, normal(length, seed=1))
        yield call("rms_norm", rows, (length,), weight, eps=1e-6)
    for options in grid(4, num_groups=[1, 2, 4], weight=[None, normal(4)], eps=[1e-5, 0.1]):
        bias = None if options["weight"] is None else normal(4, seed=1)
        yield call("group_norm", x, bias=bias, **options)
    for values in (x, x[:, :, 0, 0]):
        running = {"running_mean": normal(4, seed=2), "running_var": normal(4, seed=3) ** 2}
        yield call("batch_norm", values, weight=normal(4), bias=normal(4, seed=1), **running)
        yield call("batch_norm", values, None, None, normal(4), training=True, eps=0.1)


def attentions() -> Iterator[Case]:
    name = "scaled_dot_product_attention"
    for queries, keys in ((5, 5), (3, 6), (6, 3)):
        q, k, v = normal(2, 4, queries, 8), normal(2, 4, keys, 8, seed=1), normal(2, 4, keys, 6)
        allowed = normal(queries, keys) > 0
        allowed[1] = False
        yield call(name, q, k, v)
        yield call(name, q, k, v, is_causal=True, scale=0.7)
        yield call(name, q, k, v, allowed)
        yield call(name, q, k, v, np.where(allowed, normal(2, 1, queries, keys), -math.inf))
        yield call(name, q, k[:, :2], v[:, :2], normal(2, 4, 1, keys) > -1, enable_gqa=True)
    yield call(name, q[0], k[0], v[0], is_causal=True)
    yield call(name, q, k[:1, :1], v[:1, :1])
    yield call(name, q, k[:, :1], v[:, :1])


def layers() -> Iterator[Case]:
    yield call("linear", normal(2, 3, 5), normal(4, 5), normal(4))
    yield call("linear", normal(5), normal(4, 5))
    yield call("linear", normal(150, 140), normal(130, 140), normal(130))
    for options in grid(4, padding_idx=[None, 2, -1], scale_grad_by_freq=[False, True]):
        yield call("embedding", labels(5, 3, 4), normal(5, 3), **options)
    yield call("dropout", normal(3, 4), 0.5, training=False)
    yield call("dropout", normal(3, 4), 1.0)


def losses() -> Iterator[Case]:
    choices: dict[str, Any] = {
        "weight": [None, normal(5) ** 2],
        "reduction": ["mean", "sum", "none"],
    }
    for shape in ((5,), (6, 5), (3, 5, 2, 2)):
        target = np.asarray(labels(5, *shape[:-1][:1], *shape[2:]))
        for options in grid(3, label_smoothing=[0.0, 0.2], **choices):
            ignored = 1 if target.ndim else -100
            yield call("cross_entropy", 3 * normal(*shape), target, ignore_index=ignored, **options)
            yield call("cross_entropy", normal(*shape), normal(*shape, seed=1) ** 2, **options)
    for options in grid(3, **choices):
        yield call("nll_loss", normal(4, 5), np.array([0, -100, 4, 4]), **options)
        yield call("mse_loss", normal(4, 5), normal(4, 5, seed=1), reduction=options["reduction"])
    targets, lengths = (
        np.array([[1, 1, 2], [3, 2, -7], [9, 9, 9], [2, 2, 2]]),
        np.array([3, 2, 0, 3]),
    )
    joined = np.concatenate([row[:n] for row, n in zip(targets, lengths, strict=True)])
    for options in grid(4, reduction=choices["reduction"], blank=[0, 4], given=[targets, joined]):
        given = options.pop("given")
        yield call("ctc_loss", normal(7, 4, 5), given, np.array([7, 4, 3, 5]), lengths, **options)
    yield call("ctc_loss", normal(7, 4, 5), joined, [7, 4, 0, 4], [3, 2, 0, 3], zero_infinity=True)
    yield call("ctc_loss", normal(6, 5), targets[0], np.array(6), np.array(3), reduction="none")


def distances() -> Iterator[Case]:
    x, y, chances = 2 * normal(4, 5), normal(4, 5, seed=1), (labels(15, 4, 5) + 1) / 16
    for options in grid(3, reduction=["mean", "sum", "none"], weight=[None, normal(5) ** 2]):
        yield call("binary_cross_entropy", chances, chances[::-1].copy(), **options)
        for boost in (None, normal(5, seed=1) ** 2):
            logits = "binary_cross_entropy_with_logits", 8 * x, chances
            yield call(*logits, pos_weight=boost, **options)
    for reduction in ("mean", "sum", "none"):
        yield call("l1_loss", x, y, reduction=reduction)
        yield call("huber_loss", x, y, reduction=reduction, delta=1.5)
    for reduction in ("batchmean", "mean", "none"):
        yield call("kl_div", x, chances, reduction=reduction)
        yield call("kl_div", x, y, reduction=reduction, log_target=True)


def helpers() -> Iterator[Case]:
    x = normal(2, 3, 6)
    for options in grid(3, k=[0, 1, 3], dim=[-1, 1], largest=[True, False]):
        yield call("topk", x, **options)
    for options in grid(3, p=[2.0, 1.0, 3.0], dim=[1, -1], eps=[1e-12, 2.0]):
        yield call("normalize", x, **options)
    places = [None, np.array([4, 0, 100_000]), np.array([[7], [2]])]
    for options in grid(3, positions=places, base=[1e4, 50.0], interleaved=[False, True]):
        yield call("rotary_embedding", x, **options)
    for options in grid(3, max_norm=[1.5, 99.0], norm_type=[2.0, 1.0, math.inf]):
        yield call("clip_grad_norm", x, **options)
    yield call("clip_grad_value", x, 0.5)


def activations() -> Iterator[Case]:
    kinks = np.array([-30, -6, -3, -1, -0.5, 0, 0.5, 1, 3, 6, 30, 100.0])
    x = np.stack([kinks, 2 * normal(12)])
    plain = "relu relu6 hardtanh leaky_relu elu celu selu gelu sigmoid logsigmoid hardsigmoid silu"
    plain += " hardswish softplus mish tanh softsign tanhshrink hardshrink softshrink glu"
    yield from (call(name, x) for name in plain.split())
    yield call("threshold", x, 0.5, -2.0)
    yield call("hardtanh", x, -3.0, 0.5)
    yield call("gelu", x, approximate="tanh")
    yield call("softplus", x, 2.0, 5.0)
    yield call("glu", x, 0)
    yield from (
        call(name, x, 0.25) for name in ("leaky_relu", "elu", "celu", "hardshrink", "softshrink")
    )
    yield from (call("prelu", x, normal(count)) for count in (1, 12))
    yield call("prelu", normal(2, 3, 4), normal(3))
    for name, dim in itertools.product(
        ("softmax", "softmin", "log_softmax", "quiet_softmax"), (0, -1)
    ):
        yield call(name, x, dim)


FAMILIES = (
    convolutions,
    pools,
    resizes,
    norms,
    attentions,
    layers,
    losses,
    activations,
    distances,
    helpers,
)
CASES = [case for family in FAMILIES for case in family()]
