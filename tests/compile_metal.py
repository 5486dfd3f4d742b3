"""Gives Apple's compiler the source of each kernel that `mlxbackend check` builds.

The check runs in the simulator, so this needs Xcode and no GPU.
"""

import argparse
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import mlx.core as mx

from mlxbackend import Device, custom
from mlxbackend._check import check
from mlxbackend.kernels.simulator import runner

#: MLX puts this header before a custom kernel.
PREAMBLE = '#include "mlx/backend/metal/kernels/utils.h"\n'
FLAGS = ["-x", "metal", "-fno-fast-math", f"-I{Path(mx.__file__).parent / 'include'}"]


def sources_of(ops):
    """The name of the kernel of each source."""
    names = {}
    generate = runner.generate_metal

    def recording(definition, *launch):
        names[source := generate(definition, *launch)] = definition.name
        return source

    custom.clear_cache()
    with mock.patch.object(runner, "generate_metal", recording):
        check(Device("sim"), ops)
    return names


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ops", nargs="*", help="only the kernels of these ops")
    parser.add_argument("--compiler", default="xcrun -sdk macosx metal")
    options = parser.parse_args(arguments)
    command = [*shlex.split(options.compiler), *FLAGS, "-c", "-", "-o", "/dev/null"]

    def compile(source):
        return subprocess.run(command, input=PREAMBLE + source, capture_output=True, text=True)

    names = sources_of(options.ops)
    with ThreadPoolExecutor(4) as pool:
        results = zip(names.values(), pool.map(compile, names), strict=True)
        refusals = [f"{name}:\n{done.stderr}" for name, done in results if done.returncode]
    print(*refusals, f"{len(names) - len(refusals)} of {len(names)} sources compiled.", sep="\n")
    return 1 if refusals or not names else 0


if __name__ == "__main__":
    sys.exit(main())
