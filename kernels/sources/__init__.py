"""The kernels' source files. One that ends in .h serves both dialects."""

from functools import cache
from pathlib import Path


@cache
def read_source(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")
