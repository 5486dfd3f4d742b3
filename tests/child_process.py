"""Runs code that could end or hang the interpreter in a process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

_ROOT = Path(__file__).parent.parent


def run_in_child(xp, source, **environment):
    """What `source` prints. It has `np`, and as `xp` a backend on the device of this one."""
    head = f"import numpy as np, mlxbackend\nxp = mlxbackend.MLXBackend('{xp.device}')\n"
    done = subprocess.run(
        [sys.executable, "-c", head + textwrap.dedent(source)],
        cwd=_ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout
