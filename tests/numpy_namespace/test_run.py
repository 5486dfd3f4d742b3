"""`python -m mlxbackend run`."""

import os
import subprocess
import sys


def run(tmp_path, script, *options, **environment):
    (tmp_path / "script.py").write_text(script)
    command = [
        sys.executable,
        "-m",
        "mlxbackend",
        "run",
        *options,
        str(tmp_path / "script.py"),
        "-n",
        "5",
    ]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_the_users_modules_get_ours_and_libraries_keep_numpy(tmp_path):
    (tmp_path / "helper.py").write_text(
        "from numpy import *\nimport numpy.linalg as la\nimport numpy.ma\n"
    )
    done = run(
        tmp_path,
        "import sys, numpy as np, helper, scipy.linalg._basic as library\n"
        "from numpy.random import default_rng\nfrom numpy.typing import NDArray\n"
        "arrays = np.ones(1), helper.ones(1), helper.la.inv([[1]]), default_rng().random(1)\n"
        "print({type(x).__module__ for x in arrays}, library.np.__name__, sys.argv[1:], __name__)\n"
        "sys.exit(3)",
    )
    assert (done.stdout, done.returncode) == (
        "{'mlxbackend.numpy'} numpy ['-n', '5'] __main__\n",
        3,
    )


def test_an_error_shows_the_scripts_own_traceback(tmp_path):
    done = run(tmp_path, "import numpy as np\nraise KeyError('mine')")
    assert done.returncode == 1
    assert done.stderr.splitlines()[1].endswith('script.py", line 2, in <module>')


def test_the_profile_names_each_line_at_which_data_left_the_gpu(tmp_path, gpu_xp):
    script = """import numpy as np
x = np.ones(10**6, 'f4') * 2 + 1
x = x + 1
x.tolist()
np.polydiv(x + 1, x)"""
    done = run(tmp_path, script, "--profile", MLXBACKEND_AUTO_DEVICE=str(gpu_xp.device))
    rows = [
        " ".join(line.split("script.py:")[1].split()[:5]) for line in done.stderr.splitlines()[1:]
    ]
    assert sorted(rows) == [
        "4 copied to the host",
        "5 copied to the host",
        "5 polydiv ran in NumPy",
    ]


def test_a_missing_script_is_named():
    done = subprocess.run(
        [sys.executable, "-m", "mlxbackend", "run", "no.py"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (2, "mlxbackend: there is no script 'no.py'\n")
