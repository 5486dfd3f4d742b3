"""The ops of neural networks, as in `torch.nn.functional`. Each runs on its arguments' backend."""

from ._namespace import dispatching as _of
from .ops.nn import NN as _NN

# `make api` writes all that follows.

# Activations
celu = _of(_NN.celu)
elu = _of(_NN.elu)
gelu = _of(_NN.gelu)
glu = _of(_NN.glu)
hardshrink = _of(_NN.hardshrink)
hardsigmoid = _of(_NN.hardsigmoid)
hardswish = _of(_NN.hardswish)
hardtanh = _of(_NN.hardtanh)
leaky_relu = _of(_NN.leaky_relu)
log_softmax = _of(_NN.log_softmax)
logsigmoid = _of(_NN.logsigmoid)
mish = _of(_NN.mish)
prelu = _of(_NN.prelu)
quiet_softmax = _of(_NN.quiet_softmax)
relu = _of(_NN.relu)
relu6 = _of(_NN.relu6)
selu = _of(_NN.selu)
sigmoid = _of(_NN.sigmoid)
silu = _of(_NN.silu)
softmax = _of(_NN.softmax)
softmin = _of(_NN.softmin)
softplus = _of(_NN.softplus)
softshrink = _of(_NN.softshrink)
softsign = _of(_NN.softsign)
tanh = _of(_NN.tanh)
tanhshrink = _of(_NN.tanhshrink)
threshold = _of(_NN.threshold)

# Attention
scaled_dot_product_attention = _of(_NN.scaled_dot_product_attention)

# Convolution
conv1d = _of(_NN.conv1d)
conv2d = _of(_NN.conv2d)
conv3d = _of(_NN.conv3d)
conv_transpose1d = _of(_NN.conv_transpose1d)
conv_transpose2d = _of(_NN.conv_transpose2d)
conv_transpose3d = _of(_NN.conv_transpose3d)
fold = _of(_NN.fold)
unfold = _of(_NN.unfold)

# CTC
ctc_loss = _of(_NN.ctc_loss)

# Distances
binary_cross_entropy = _of(_NN.binary_cross_entropy)
binary_cross_entropy_with_logits = _of(_NN.binary_cross_entropy_with_logits)
huber_loss = _of(_NN.huber_loss)
kl_div = _of(_NN.kl_div)
l1_loss = _of(_NN.l1_loss)
mse_loss = _of(_NN.mse_loss)

# Helpers
clip_grad_norm = _of(_NN.clip_grad_norm)
clip_grad_value = _of(_NN.clip_grad_value)
normalize = _of(_NN.normalize)
one_hot = _of(_NN.one_hot)
rotary_embedding = _of(_NN.rotary_embedding)
topk = _of(_NN.topk)

# Interpolation
interpolate = _of(_NN.interpolate)

# Layers
dropout = _of(_NN.dropout)
embedding = _of(_NN.embedding)
linear = _of(_NN.linear)

# Losses
cross_entropy = _of(_NN.cross_entropy)
nll_loss = _of(_NN.nll_loss)

# Normalization
batch_norm = _of(_NN.batch_norm)
group_norm = _of(_NN.group_norm)
layer_norm = _of(_NN.layer_norm)
rms_norm = _of(_NN.rms_norm)

# Pooling
adaptive_avg_pool1d = _of(_NN.adaptive_avg_pool1d)
adaptive_avg_pool2d = _of(_NN.adaptive_avg_pool2d)
adaptive_avg_pool3d = _of(_NN.adaptive_avg_pool3d)
adaptive_max_pool1d = _of(_NN.adaptive_max_pool1d)
adaptive_max_pool2d = _of(_NN.adaptive_max_pool2d)
adaptive_max_pool3d = _of(_NN.adaptive_max_pool3d)
avg_pool1d = _of(_NN.avg_pool1d)
avg_pool2d = _of(_NN.avg_pool2d)
avg_pool3d = _of(_NN.avg_pool3d)
max_pool1d = _of(_NN.max_pool1d)
max_pool2d = _of(_NN.max_pool2d)
max_pool3d = _of(_NN.max_pool3d)

# Sampling
deform_conv2d = _of(_NN.deform_conv2d)
grid_sample = _of(_NN.grid_sample)

__all__ = [
    "adaptive_avg_pool1d", "adaptive_avg_pool2d", "adaptive_avg_pool3d", "adaptive_max_pool1d",
    "adaptive_max_pool2d", "adaptive_max_pool3d", "avg_pool1d", "avg_pool2d", "avg_pool3d",
    "batch_norm", "binary_cross_entropy", "binary_cross_entropy_with_logits", "celu",
    "clip_grad_norm", "clip_grad_value", "conv1d", "conv2d", "conv3d", "conv_transpose1d",
    "conv_transpose2d", "conv_transpose3d", "cross_entropy", "ctc_loss", "deform_conv2d", "dropout",
    "elu", "embedding", "fold", "gelu", "glu", "grid_sample", "group_norm", "hardshrink",
    "hardsigmoid", "hardswish", "hardtanh", "huber_loss", "interpolate", "kl_div", "l1_loss",
    "layer_norm", "leaky_relu", "linear", "log_softmax", "logsigmoid", "max_pool1d", "max_pool2d",
    "max_pool3d", "mish", "mse_loss", "nll_loss", "normalize", "one_hot", "prelu", "quiet_softmax",
    "relu", "relu6", "rms_norm", "rotary_embedding", "scaled_dot_product_attention", "selu",
    "sigmoid", "silu", "softmax", "softmin", "softplus", "softshrink", "softsign", "tanh",
    "tanhshrink", "threshold", "topk", "unfold",
]  # fmt: skip
