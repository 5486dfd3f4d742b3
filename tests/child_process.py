"""Runs commands, and code that could end or hang the interpreter, in a process of their own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

_ROOT = Path(__file__).parent.parent


def run(*command, **options):
    """What a command prints. It must succeed."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def run_in_child(xp, source, **environment):
    """What `source` prints. It has `np`, and as `xp` a backend on the device of this one."""
    head = f"import numpy as np, mlxbackend\nxp = mlxbackend.MLXBackend('{xp.device}')\n"
    code = head + textwrap.dedent(source)
    return run(sys.executable, "-c", code, cwd=_ROOT, env=os.environ | environment, timeout=300)
