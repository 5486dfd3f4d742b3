"""What importing mlxbackend adds to importing MLX and NumPy, each in a new interpreter."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("modules", ["numpy, mlx.core", "numpy, mlx.core, mlxbackend"])
def test_an_import(benchmark, modules, tmp_path, monkeypatch):
    code = f"import os, {modules}; os._exit(0)"  # The interpreter's clean-up is no part of it.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # Each run would compile anew.
    command = [sys.executable, "-X", f"pycache_prefix={tmp_path}", "-c", code]
    benchmark.extra_info.update(name=modules, kind="import", size="full", library="python", calls=1)
    benchmark.pedantic(subprocess.check_call, (command,), rounds=30, warmup_rounds=1)
