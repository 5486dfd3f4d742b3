"""Fails if a run is slower than a saved one, judged by the ratio to a peer within each run."""

import argparse
import sys
from pathlib import Path

from runs import LOOP_SIZES, SAVED, Run

_KINDS = ("op", "chain", "loop", "job", "network", "layer", "float64 op", "float64 job")
_KINDS += ("linalg batch", "linalg large", "linalg blocked", "estimator")


def regressions(saved: Run, new: Run, slack: float) -> list[str]:
    """Small sizes are left out, since they measure the machine's mood."""
    if saved.on_gpu != new.on_gpu:
        raise SystemExit("one run is of a GPU and the other of a CPU")
    pairs = {
        f"{name} ({size})": (ratio, new.ratios(kind, size)[name])
        for kind in _KINDS
        for size in ("tenth", "full", *LOOP_SIZES[-2:])
        for name, ratio in saved.ratios(kind, size).items()
        if name in new.ratios(kind, size)
    }
    if not pairs:
        raise SystemExit("the runs have no benchmark in common")
    return [
        f"{label}: {now:.2f} of the peer's time, was {before:.2f}"
        for label, (before, now) in pairs.items()
        if now > slack * before
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("new", type=Path)
    parser.add_argument("saved", type=Path, nargs="?", help="by default, the one in saved/")
    parser.add_argument("--slack", type=float, default=1.5, help="the factor that counts as noise")
    options = parser.parse_args()
    new = Run(options.new)
    saved = Run(options.saved or SAVED / f"{new.machine['device']}.json")
    found = regressions(saved, new, options.slack)
    print("\n".join(found) or "No regressions.")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
