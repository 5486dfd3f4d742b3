"""Finds clang, and builds the runtime and the kernels into a cache on disk."""

import hashlib
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from ..runtime.disk_cache import cached_file

HERE = Path(__file__).parent
#: The first release that can instrument loads and stores.
OLDEST_CLANG = 14

_COMMON = ["-fPIC", "-nostdinc", "-fno-stack-protector", "-w", "-fno-color-diagnostics"]
_LANGUAGE = [
    *("-x", "cl", "-cl-std=clc++2021", "-cl-no-stdinc", "-fsigned-char"),
    *("-Xclang", "-cl-ext=-all,+cl_khr_fp16,+__opencl_c_generic_address_space"),
]
# Given to the front end directly, so that the driver links no sanitizer runtime: we are that.
_CHECKS = [
    "-fsanitize-coverage-type=1",
    "-fsanitize-coverage-trace-loads",
    "-fsanitize-coverage-trace-stores",
    "-fsanitize=integer-divide-by-zero,signed-integer-overflow,array-bounds",
    "-fsanitize-recover=integer-divide-by-zero,signed-integer-overflow,array-bounds",
    "-fsanitize-minimal-runtime",
]
_KERNEL = [
    *_LANGUAGE,
    *(
        "-O1",
        "-fno-unroll-loops",
        "-fwrapv",
        # As on Apple's GPUs. The runtime has the processor flush.
        "-ffp-contract=fast-honor-pragmas",
        "-fdenormal-fp-math=preserve-sign",
        "-fno-strict-aliasing",
        "-fno-strict-return",
    ),
    *("-fvisibility=hidden", "-fno-caret-diagnostics", "-ferror-limit=5"),
    "-fno-builtin",  # Or a loop becomes a call of memset, whose stores nobody checks.
    *(word for check in _CHECKS for word in ("-Xclang", check)),
    # Without them, conversions of half call a support library, and no multiply-add is fused.
    *(["-mf16c", "-mfma"] if platform.machine() == "x86_64" else []),
]
_PREPROCESS = [
    *("-E", "-x", "c++", "-std=c++17", "-undef", "-fno-caret-diagnostics"),
    *("-D__METAL__", "-D__METAL_VERSION__=310", "-DMLXBACKEND_SIMULATOR"),
]
_RUNTIME = ["-x", "c++", "-std=c++17", "-O2", "-fno-exceptions", "-fno-omit-frame-pointer"]
# The process already holds the C library, and the runtime is loaded before any kernel.
_LINK = [
    "-shared",
    *(["-Wl,-undefined,dynamic_lookup"] if sys.platform == "darwin" else ["-nostdlib"]),
]

#: Two headers take longer to parse than most kernels take to build: the one that unpacking.py
#: marks "float64", and after it the one that formula.py marks "library", inside a namespace.
_FLOAT64_HEADER = re.compile(r'^# \d+ "float64".*?(?=^# \d+ "(?!float64"))', re.M | re.S)
_LIBRARY_HEADER = re.compile(
    r'^(namespace \w+ \{)\n# \d+ "library".*?(?=^# \d+ "(?!library"))', re.M | re.S
)


class BuildError(Exception):
    """The compiler refused a source. The message holds its diagnostics."""


@dataclass(frozen=True, slots=True)
class Compiler:
    clang: tuple[str, ...]
    linker: tuple[str, ...]
    version: str


def _probe(path: str) -> Compiler | None:
    is_zig = Path(path).name == "zig"
    clang = (path, "clang") if is_zig else (path,)
    try:
        macros = _run([*clang, "-x", "c", "-E", "-P", "-"], "__clang_major__ __clang_version__")
    except (OSError, BuildError):
        return None
    major = macros.strip().partition(" ")[0]
    if not major.isdigit() or int(major) < OLDEST_CLANG:
        return None
    return Compiler(clang, (path, "cc") if is_zig else clang, macros.strip())


def _ziglang() -> str | None:
    """The program inside the ziglang package. `python -m ziglang` would add a Python start."""
    spec = importlib.util.find_spec("ziglang")
    return str(Path(spec.origin).with_name("zig")) if spec and spec.origin else None


@cache
def find_compiler() -> Compiler | None:
    """What MLXBACKEND_CLANG names (a path or "ziglang"), else clang++ on PATH, else ziglang."""
    if chosen := os.environ.get("MLXBACKEND_CLANG"):
        paths = [_ziglang() if chosen == "ziglang" else chosen]
    else:
        paths = [shutil.which("clang++"), _ziglang()]
    return next(filter(None, map(_probe, filter(None, paths))), None)


def available() -> bool:
    """Whether this machine can run the simulator."""
    return platform.machine() in ("x86_64", "arm64", "aarch64") and find_compiler() is not None


def _compiler() -> Compiler:
    if (compiler := find_compiler()) is None:
        raise RuntimeError(
            f"the Metal simulator needs clang {OLDEST_CLANG} or newer: run `pip install ziglang`, "
            "put clang++ on PATH, or set MLXBACKEND_CLANG to a working clang"
        )
    return compiler


def _run(command: Sequence[str], source: str = "") -> str:
    result = subprocess.run(
        command, input=source, capture_output=True, encoding="utf-8", errors="replace"
    )
    if result.returncode:
        raise BuildError(result.stderr)
    return result.stdout


@cache
def _fingerprint() -> str:
    """All that a library depends on besides its source."""
    kinds = "compiler.py", "launcher.py", "rules.py", "include/*.h"
    files = sorted(path for kind in kinds for path in HERE.glob(kind))
    parts = [repr(_compiler()), platform.machine(), *(path.read_text("utf-8") for path in files)]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _cached(key: str, suffix: str, make: Callable[[Path], object]) -> Path:
    return cached_file("simulator", _fingerprint() + key, suffix, make)


def _clang(arguments: Sequence[str], source: str = "") -> str:
    return _run([*_compiler().clang, *_COMMON, *arguments], source)


def _compile_and_link(flags: Sequence[str], source: str, library: Path) -> None:
    _clang([*flags, "-c", "-", "-o", f"{library}.o"], source)
    _run([*_compiler().linker, *_LINK, f"{library}.o", "-o", str(library)])


def _precompiled_prelude(shared: str, translate: Callable[[str], str]) -> list[str]:
    """Flags that load prelude.h and then `shared` ready parsed, which shortens every build."""
    header = prelude = HERE / "include" / "prelude.h"
    if shared:
        header = _cached(
            shared,
            ".h",
            lambda path: path.write_text(f'#include "{prelude}"\n{translate(shared)}', "utf-8"),
        )
    emit = ["-c", "-Xclang", "-emit-pch", "-Xclang", "-fno-pch-timestamp", str(header)]
    emit.append("-fpch-instantiate-templates")
    path = _cached(str(header), ".pch", lambda path: _clang([*_KERNEL, *emit, "-o", str(path)]))
    return ["-include-pch", str(path)]


def _split(source: str) -> tuple[str, str]:
    """The start that many kernels share, and the rest."""
    if library := _LIBRARY_HEADER.search(source):
        return source[: library.end()] + "}\n", f"{library[1]}\n{source[library.end() :]}"
    end = match.end() if (match := _FLOAT64_HEADER.search(source)) else 0
    return source[:end], source[end:]


def build_runtime() -> Path:
    source = (HERE / "runtime.cpp").read_text("utf-8")
    return _cached(source, ".so", partial(_compile_and_link, [*_RUNTIME, f"-I{HERE}"], source))


def build_kernel(
    metal: str, translate_header: Callable[[str], str], translate: Callable[[str, str], str]
) -> Path:
    """Build a Metal source, whose macros are expanded before it is translated.

    `translate_header` gets the start that it shares with other kernels, if that is new.
    `translate` gets the rest, and then that start.
    """

    def make(library: Path) -> None:
        shared, own = _split(_clang([*_PREPROCESS, "-"], metal))
        prelude = _precompiled_prelude(shared, translate_header)
        _compile_and_link([*_KERNEL, *prelude], translate(own, shared), library)

    return _cached(metal, ".so", make)
