"""What Apple's compiler refuses and clang, with our stand-in headers, would accept."""

import re
from collections.abc import Iterator
from functools import lru_cache

from .compiler import BuildError

_FORBIDDEN = {
    r"\bdouble\b": "Metal has no double",
    r"\blong\s+(?:unsigned\s+)?long\b|\b(?:0[xX][\da-fA-F]+|\d+)[uU]?(?:ll|LL)": (
        "Metal has no long long"
    ),
    r"\b__u?int128": "Metal has no 128-bit integers",
    r"\bstd\s*::|\bnamespace\s+std\b": "Metal has no std namespace",
    r"(?:[=(,{?:]|\breturn)\s*\[[^\[\]]*\]\s*[({]": "Metal 3 has no lambdas",
    r"\bgoto\b": "Metal has no goto",
    r"\b(?:kernel|vertex|fragment)\b(?!\s*\]\])": "kernel, vertex and fragment are Metal keywords",
    r"\b(?:sim\s*::|__builtin_(?:exp(?!ect)|log|hypot|erf)|(?:__)?asm\b)": "Metal lacks this",
}
_SCALARS = r"void|bool|u?(?:char|short|int|long)[234]?|(?:half|float)[234]?|bfloat|unsigned|size_t"
_TYPEDEFS = r"u?int(?:8|16|32|64)_t|b?float16_t|complex64_t|atomic_\w+|atomic\s*<\s*\w+\s*>"
_DECLARES_TYPE = re.compile(r"\b(?:typename|class|struct|using)\s+(\w+)\s*[=,>{]")
_ADDRESS_SPACE = re.compile(r"\b(?:device|constant|threadgroup|thread)\b")
_LINE_MARKER = re.compile(r'^# (\d+) "(.*)".*$', re.MULTILINE)


@lru_cache(maxsize=16)
def _declared_types(code: str) -> frozenset[str]:
    return frozenset(_DECLARES_TYPE.findall(code))


def _violations(code: str, earlier: str) -> Iterator[tuple[int, str]]:
    for pattern, reason in _FORBIDDEN.items():
        for match in re.finditer(pattern, code):
            yield match.end(), reason
    # A name of a type before * or & always declares a pointer or a reference.
    types = "|".join(
        [_SCALARS, _TYPEDEFS, *sorted(_declared_types(earlier) | _declared_types(code))]
    )
    words = r"(?:\w+(?:\s+|::))*"
    pointer = rf"(?<![\w.]){words}(?:{types})\s*(?:\s{words}\w*)?(?:\*|&(?!&))"
    for match in re.finditer(pointer, code):
        if not _ADDRESS_SPACE.search(match[0]) and "operator" not in match[0]:
            yield match.end(), "a pointer or a reference needs an explicit address space"


def _place(code: str, offset: int) -> str:
    *_, marker = _LINE_MARKER.finditer(code, 0, offset)
    line = int(marker[1]) + code.count("\n", marker.end() + 1, offset)
    return f"{marker[2]}:{line}"


def check(code: str, earlier: str = "") -> None:
    """Raise as a compiler would, if the preprocessed Metal that follows `earlier` breaks a rule."""
    blanked = re.sub(r'"(?:[^"\\\n]|\\.)*"', lambda text: " " * len(text[0]), code)
    found = sorted(_violations(blanked, earlier))
    if errors := [f"{_place(code, at)}: error: {why}" for at, why in found]:
        raise BuildError("\n".join(dict.fromkeys(errors)))
