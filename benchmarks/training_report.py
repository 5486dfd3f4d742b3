"""The table of training steps on the CPU."""

from runs import OURS, Run
from tables import hardware, ms, ratio, table

_BATCHES = {
    "dense": {
        "small": "4 rows, 64 wide",
        "tenth": "128 rows, 512 wide",
        "full": "512 rows, 1,024 wide",
    },
    "convolutional": {"small": "2 images", "tenth": "8 images", "full": "32 images"},
}


def training_sections(run: Run) -> list[str]:
    def row(name: str, size: str) -> list[str]:
        ours, peer = (run.seconds(name, one, size) for one in (OURS, "torch"))
        return [f"{name}, {_BATCHES[name.split()[0]][size]}", ms(ours), ms(peer), ratio(ours, peer)]

    rows = [
        row(name, size) for name in run.names("training") for size in ("full", "tenth", "small")
    ]
    return [
        "## Training on a Linux CPU",
        hardware(run),
        table(["One eager step", "Ours, ms", "PyTorch, ms", "Ours / PyTorch"], rows),
    ]
