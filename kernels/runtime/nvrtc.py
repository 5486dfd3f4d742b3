"""NVIDIA's run-time compiler, which MLX's CUDA build has loaded already."""

import ctypes
from functools import cache

import mlx.core as mx

from .disk_cache import cached_file
from .mlx_internals import linked_libraries as library


class BuildError(Exception):
    """NVRTC refused a source. The message holds its diagnostics."""


@cache
def architecture(stream: mx.Stream) -> str:
    facts = mx.device_info(stream.device)
    return f"sm_{facts['compute_capability_major']}{facts['compute_capability_minor']}"


def versions() -> tuple[str, str]:
    """Of CUDA's driver and of NVRTC."""
    library().cuDriverGetVersion(ctypes.byref(driver := ctypes.c_int()))
    return f"{driver.value // 1000}.{driver.value % 1000 // 10}", _compiler_version()


def _compiler_version() -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    library().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def cubin(source: str, architecture: str) -> bytes:
    """Machine code for `source`, from the cache on disk if it was built before."""
    options = ["--device-as-default-execution-space", f"--gpu-architecture={architecture}", "-w"]
    options.append("--fmad=false")  # Sources ask for `fma` where they mean it.
    key = f"{_compiler_version()} {options}\n{source}"
    path = cached_file("cuda", key, ".cubin", lambda to: to.write_bytes(_compile(source, options)))
    return path.read_bytes()


def _compile(source: str, options: list[str]) -> bytes:
    nvrtc, program = library(), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"kernel.cu", 0, None, None)

    def fetch(part: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{part}")(program, buffer)
        return buffer.raw

    try:
        flags = (ctypes.c_char_p * len(options))(*map(str.encode, options))
        if nvrtc.nvrtcCompileProgram(program, len(options), flags):
            raise BuildError(fetch("ProgramLog").rstrip(b"\0").decode(errors="replace"))
        return fetch("CUBIN")
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
