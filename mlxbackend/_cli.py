"""The `mlxbackend` command."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import _route_table, plugins
from ._backend import MLXBackend, default_backend
from ._version import VERSION
from .array import dtypes
from .custom._proofs import proving_device
from .distributed._engines import ENGINES
from .distributed._launcher import launch
from .engines.devices import Device, as_device, present_devices
from .engines.mlx.memory import format_bytes
from .engines.mlx.processor import gpu_count
from .kernels.proof_suite import prove_all

_BYTE_FIELDS = ("memory_size", "max_buffer_length", "max_recommended_working_set_size")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return int(arguments.run(arguments))
    except ValueError as error:
        print(f"mlxbackend: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # As under `| head`.
        return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mlxbackend", description="The Array API on MLX.")
    parser.add_argument("--version", action="version", version=VERSION)
    commands = parser.add_subparsers(required=True, metavar="command")

    info = commands.add_parser("info", help="show the devices and their memory")
    info.add_argument("--json", action="store_true", help="print JSON, with sizes in bytes")
    info.set_defaults(run=_info)

    ops = commands.add_parser("ops", help="show the routes of each op by device")
    ops.add_argument("names", nargs="*", metavar="op", help="only these ops")
    ops.add_argument("--device", help="only this device: cpu, gpu, gpu:N or sim")
    ops.set_defaults(run=_ops)

    prove = commands.add_parser("prove", help="check every GPU kernel against a control")
    prove.add_argument("modules", nargs="*", metavar="module", help="only these kernel modules")
    prove.add_argument("--device", help="gpu, gpu:N or sim (default: the GPU if there is one)")
    prove.set_defaults(run=_prove)

    check = commands.add_parser("check", help="test this machine's GPU against NumPy")
    check.add_argument("names", nargs="*", metavar="op", help="only these ops, and no proofs")
    check.add_argument("--device", help="gpu, gpu:N or sim (default: the GPU if there is one)")
    check.add_argument("--json", action="store_true", help="print JSON, for a bug report")
    check.add_argument("--speed", action="store_true", help="also time routes against each other")
    check.set_defaults(run=_check)

    run = commands.add_parser("run", help="run a NumPy script with mlxbackend.numpy in its place")
    run.add_argument("--profile", action="store_true", help="report, by line, what left the GPU")
    run.add_argument("script")
    run.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    run.set_defaults(run=_run)

    launch = commands.add_parser("launch", help="run a script on several ranks")
    launch.add_argument("-n", type=int, dest="ranks", metavar="N", help="so many ranks, here")
    launch.add_argument("--hostfile", type=Path, help="the machines, for MLX's launcher")
    launch.add_argument("--engine", choices=list(ENGINES), help="default: ring")
    launch.add_argument("--timeout", type=float, help="seconds that a rank waits for its peers")
    launch.add_argument("script")
    launch.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    launch.set_defaults(run=_launch)
    return parser


def _info(arguments: argparse.Namespace) -> int:
    backend = default_backend()
    versions, default = backend.versions(), str(backend.device)
    devices = {str(device): _facts(MLXBackend(device)) for device in present_devices()}
    if arguments.json:
        report = {"versions": versions, "default": default, "plugins": plugins.names()}
        print(json.dumps(report | {"devices": devices}, indent=2))
        return 0
    print(", ".join(f"{name} {number}" for name, number in versions.items() if number))
    print(f"device types: {', '.join(plugins.names())}")
    for device, facts in devices.items():
        print(f"\n{device}{' (default)' * (device == default)}")
        memory = {f"memory {name}": value for name, value in facts.pop("memory").items()}
        support = facts.pop("dtypes")
        uses: dict[str, Any] = {
            use: " ".join(dtype for dtype in support if support[dtype][use]) or None
            for use in ("stores", "computes", "accelerates")
        }
        for name, value in (facts | memory | uses).items():
            if value is not None:
                shown = format_bytes(value) if name in (*_BYTE_FIELDS, *memory) else value
                print(f"  {name.replace('_', ' '):<34}{shown}")
    return 0


def _facts(backend: MLXBackend) -> dict[str, Any]:
    support = {one.name: dataclasses.asdict(backend.dtype_support(one)) for one in dtypes.ALL}
    return dataclasses.asdict(backend.device_info()) | {
        "backend": backend.name,
        "devices_of_this_kind": backend.device_count(),
        "memory": dataclasses.asdict(backend.memory_info()),
        "dtypes": support,
    }


def _ops(arguments: argparse.Namespace) -> int:
    known = _route_table.op_names()
    if unknown := [name for name in arguments.names if name not in known]:
        raise ValueError(f"there is no op named {unknown[0]!r}")
    # A GPU's routes can be listed where there is none.
    everywhere = (Device("cpu"), Device("gpu" if gpu_count() else "sim"))
    for device in (as_device(arguments.device),) if arguments.device else everywhere:
        title = (
            "gpu (none is present; 'sim' takes these routes)" if device.kind == "sim" else device
        )
        print(f"{title}\n{_route_table.table(device, arguments.names or known)}\n")
    print("a/b: the size or the options decide.  -: the op does not take this dtype.")
    print("On a GPU, host: the work moves to the CPU, in this op or in one that it calls.")
    return 0


def _prove(arguments: argparse.Namespace) -> int:
    target = proving_device(arguments.device)._mlx_engine.processor.target
    return 0 if prove_all(target, only=arguments.modules or None) else 1


def _check(arguments: argparse.Namespace) -> int:
    from ._check import check  # Imported late: it makes its sample calls at once.

    device = proving_device(arguments.device, "check")
    report = check(device, arguments.names, speed=arguments.speed)
    print(report.as_json() if arguments.json else report)
    return 1 if report.failures else 0


def _run(arguments: argparse.Namespace) -> int:
    from . import _script  # Imported late: it chooses the GPU of "auto".

    return _script.run(arguments.script, arguments.arguments, profile=arguments.profile)


def _launch(arguments: argparse.Namespace) -> int:
    script = [arguments.script, *arguments.arguments]
    return launch(script, arguments.ranks, arguments.engine, arguments.hostfile, arguments.timeout)
