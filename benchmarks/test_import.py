"""What importing mlxbackend adds to importing MLX and NumPy, each in a new interpreter."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("modules", ["numpy, mlx.core", "numpy, mlx.core, mlxbackend"])
def test_an_import(benchmark, modules, tmp_path):
    # -I ignores a PYTHONDONTWRITEBYTECODE, under which each run would compile the source.
    command = [sys.executable, "-I", "-X", f"pycache_prefix={tmp_path}", "-c", f"import {modules}"]
    benchmark.extra_info.update(name=modules, kind="import", size="full", library="python", calls=1)
    benchmark.pedantic(subprocess.check_call, (command,), rounds=15, warmup_rounds=1)
