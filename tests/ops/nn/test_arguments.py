"""A bad shape or option raises at the call, and the error names the op and the argument."""

import numpy as np
import pytest

from mlxbackend._check.nn_cases import call, normal

IMAGES, FILTERS, ROWS = normal(2, 4, 6, 6), normal(8, 4, 3, 3), normal(3, 5)
HEADS, LABELS = normal(1, 4, 3, 8), np.array([0, 1, 2])
ATTENTION = "scaled_dot_product_attention"

REFUSED = [
    ("input", call("conv2d", ROWS, FILTERS)),
    ("input", call("conv2d", IMAGES[:, :3], FILTERS)),
    ("input", call("conv2d", IMAGES[..., :2], FILTERS)),
    ("input", call("conv2d", IMAGES.astype(int), FILTERS)),
    ("weight", call("conv2d", IMAGES, FILTERS[0])),
    ("bias", call("conv2d", IMAGES, FILTERS, normal(4))),
    ("stride", call("conv2d", IMAGES, FILTERS, stride=0)),
    ("stride", call("conv2d", IMAGES, FILTERS, stride=1.5)),
    ("stride", call("conv2d", IMAGES, FILTERS, stride=2, padding="same")),
    ("padding", call("conv2d", IMAGES, FILTERS, padding=-1)),
    ("padding", call("conv2d", IMAGES, FILTERS, padding="full")),
    ("dilation", call("conv2d", IMAGES, FILTERS, dilation=(1, 1, 1))),
    ("groups", call("conv2d", IMAGES, FILTERS, groups=3)),
    ("groups", call("conv2d", IMAGES, FILTERS, groups=0)),
    ("input", call("conv_transpose2d", IMAGES, FILTERS)),
    ("output_padding", call("conv_transpose2d", IMAGES, FILTERS[:4], output_padding=1)),
    ("padding", call("conv_transpose2d", IMAGES, FILTERS[:4], padding=9)),
    ("offset", call("deform_conv2d", IMAGES, normal(2, 17, 4, 4), FILTERS)),
    ("mask", call("deform_conv2d", IMAGES, normal(2, 18, 4, 4), FILTERS, mask=IMAGES)),
    ("kernel_size", call("unfold", IMAGES, 0)),
    ("output_size", call("fold", normal(1, 4, 9), 5, 2)),
    ("padding", call("max_pool2d", IMAGES, 2, padding=2)),
    ("input", call("max_pool2d", IMAGES, 7)),
    ("divisor_override", call("avg_pool2d", IMAGES, 2, divisor_override=0)),
    ("output_size", call("adaptive_avg_pool2d", IMAGES, (1, 2, 3))),
    ("size", call("interpolate", IMAGES)),
    ("scale_factor", call("interpolate", IMAGES, 3, 2.0)),
    ("scale_factor", call("interpolate", IMAGES, scale_factor=-1.0)),
    ("mode", call("interpolate", IMAGES, 3, mode="cubic")),
    ("input", call("interpolate", IMAGES, 3, mode="linear")),
    ("align_corners", call("interpolate", IMAGES, 3, align_corners=True)),
    ("grid", call("grid_sample", IMAGES, normal(2, 3, 3, 3))),
    ("padding_mode", call("grid_sample", IMAGES, normal(2, 3, 3, 2), padding_mode="wrap")),
    ("input", call("embedding", ROWS, ROWS)),
    ("padding_idx", call("embedding", LABELS, ROWS, padding_idx=3)),
    ("weight", call("linear", ROWS, ROWS.T)),
    ("bias", call("linear", ROWS, ROWS, normal(5))),
    ("p", call("dropout", ROWS, 1.5)),
    ("running_mean", call("batch_norm", IMAGES, None, None)),
    ("running_var", call("batch_norm", IMAGES, normal(4), normal(5))),
    ("input", call("batch_norm", ROWS[:1], None, None, training=True)),
    ("normalized_shape", call("layer_norm", ROWS, (3,))),
    ("weight", call("layer_norm", ROWS, (5,), normal(3))),
    ("eps", call("rms_norm", ROWS, (5,), eps=-1.0)),
    ("num_groups", call("group_norm", IMAGES, 3)),
    ("key", call(ATTENTION, HEADS, HEADS[..., :4], HEADS)),
    ("key", call(ATTENTION, HEADS, HEADS[:, :2], HEADS[:, :2])),
    ("enable_gqa", call(ATTENTION, HEADS, HEADS[:, :3], HEADS[:, :3], enable_gqa=True)),
    ("attn_mask", call(ATTENTION, HEADS, HEADS, HEADS, ROWS)),
    ("attn_mask", call(ATTENTION, HEADS, HEADS, HEADS, LABELS)),
    ("is_causal", call(ATTENTION, HEADS, HEADS, HEADS, ROWS[:, :3], is_causal=True)),
    ("target", call("cross_entropy", ROWS, LABELS[:2])),
    ("reduction", call("cross_entropy", ROWS, LABELS, reduction="max")),
    ("label_smoothing", call("cross_entropy", ROWS, LABELS, label_smoothing=2)),
    ("target", call("mse_loss", ROWS, ROWS[:, :1])),
    ("blank", call("ctc_loss", normal(4, 1, 3), LABELS[None], [4], [2], blank=3)),
    ("input_lengths", call("ctc_loss", normal(4, 1, 3), LABELS[None], [4, 4], [2])),
    ("approximate", call("gelu", ROWS, approximate="erf")),
    ("weight", call("prelu", ROWS, normal(3))),
    ("dim", call("glu", ROWS)),
    ("blank", call("ctc_loss", normal(4, 1, 3), LABELS[None], [4], [2], blank=1.5)),
    ("groups", call("conv2d", IMAGES, FILTERS, groups=1.0)),
    ("groups", call("conv_transpose2d", IMAGES, FILTERS[:4], groups=2.0)),
    ("divisor_override", call("avg_pool2d", IMAGES, 2, divisor_override=1.5)),
    ("padding_idx", call("embedding", LABELS, ROWS, padding_idx=1.5)),
    ("num_groups", call("group_norm", IMAGES, 2.0)),
    ("ignore_index", call("cross_entropy", ROWS, LABELS, ignore_index=1.5)),
    ("ignore_index", call("cross_entropy", ROWS, ROWS, ignore_index=1.5)),
    ("ignore_index", call("nll_loss", ROWS, LABELS, ignore_index=1.5)),
    ("dim", call("glu", IMAGES, 1.5)),
    ("dim", call("softmax", ROWS, 1.0)),
    ("normalized_shape", call("layer_norm", ROWS, (5.0,))),
    ("normalized_shape", call("layer_norm", ROWS, 5.0, bias=normal(5))),
]

#: These depend on values, which a GPU checks once the result is read.
REFUSED_WHEN_READ = [
    ("negative", call("embedding", -LABELS, ROWS)),
    ("out of range", call("embedding", LABELS + 1, ROWS)),
    ("target", call("cross_entropy", ROWS, LABELS + 3)),
    ("target", call("nll_loss", ROWS, LABELS - 1)),
    ("input_lengths", call("ctc_loss", normal(4, 1, 3), LABELS[None, 1:], [5], [2])),
    ("target_lengths", call("ctc_loss", normal(4, 1, 3), LABELS[None, 1:], [4], [3])),
    ("targets", call("ctc_loss", normal(4, 1, 3), LABELS[None, 1:] + 1, [4], [2])),
]


def run(xp, case):
    return case(xp.nn, lambda x: xp.asarray(x, dtype="float32" if x.dtype.kind == "f" else None))


@pytest.mark.parametrize(("argument", "case"), REFUSED, ids=str)
def test_refused_at_the_call(xp, argument, case):
    with pytest.raises((TypeError, ValueError), match=rf"^nn\.{case.name}: .*\b{argument}\b"):
        run(xp, case)


@pytest.mark.parametrize(("cause", "case"), REFUSED_WHEN_READ, ids=str)
def test_bad_values_give_no_result(xp, cause, case):
    with pytest.raises((IndexError, ValueError), match=cause):
        xp.eval(run(xp, case))


def test_a_bad_label_gives_no_gradient_either(xp):
    gradient = xp.compile(xp.grad(xp.nn.cross_entropy))
    with pytest.raises(IndexError, match="target"):
        xp.eval(gradient(xp.asarray(ROWS, dtype="float32"), xp.asarray(LABELS + 3)))
