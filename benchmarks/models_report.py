"""The tables of text generation on a GPU, and of training steps on the CPU."""

from runs import OURS, Run
from tables import hardware, ms, ratio, table

_TOKENS = 64
_ROWS = {"small": "4 rows, 64 wide", "tenth": "128 rows, 512 wide", "full": "512 rows, 1,024 wide"}
_IMAGES = {"small": "2 images", "tenth": "8 images", "full": "32 images"}


def generation_sections(run: Run) -> list[str]:
    def row(name: str) -> list[str]:
        ours, peer = (run.seconds(name, one, calls=_TOKENS) for one in (OURS, "torch"))
        return [name.split()[1], f"{1 / ours:.0f}", f"{1 / peer:.0f}", ratio(ours, peer)]

    header = ["Weights", "Ours, tokens/s", "PyTorch, tokens/s", "Time, ours / PyTorch"]
    return [
        "## Text generation",
        hardware(run),
        "[The gallery's language model](examples/generate_text.py), with 135 million random"
        f" weights, makes {_TOKENS} tokens after a prompt of 16, and reads each one back. Our step"
        " is compiled, and PyTorch's is eager. The target is a ratio below 1.",
        table(header, map(row, run.names("generation"))),
    ]


def training_sections(run: Run) -> list[str]:
    def row(name: str, size: str) -> list[str]:
        ours, peer = (run.seconds(name, one, size) for one in (OURS, "torch"))
        batch = (_IMAGES if name.startswith("convolutional") else _ROWS)[size]
        return [f"{name}, {batch}", ms(ours), ms(peer), ratio(ours, peer)]

    rows = [
        row(name, size) for name in run.names("training") for size in ("full", "tenth", "small")
    ]
    return [
        "## Training on a Linux CPU",
        hardware(run),
        "The dense networks have three linear layers, ReLU and cross entropy. The residual one has"
        " layer norm and GELU. The regression is written with `@`, `tanh` and a mean square. A step"
        " includes the update of the weights. The target is a ratio below 2.",
        table(["One eager step", "Ours, ms", "PyTorch, ms", "Ours / PyTorch"], rows),
    ]
