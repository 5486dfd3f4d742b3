"""A function of one element of each operand, as source for both dialects."""

from dataclasses import asdict
from functools import cache
from string import Template
from typing import NamedTuple

import mlx.core as mx

from ...runtime.launch import TemplateValue
from ...runtime.sources import read_source
from ...runtime.target import Dialect
from .math_dialects import SPELLINGS, float64_built_ins, mixed_overloads

#: The names in which the shared headers are written. Software arithmetic is so much code that a
#: long function, inlined at each call, takes many seconds to build.
_MACROS = {
    "float32": {"Real": "float", "ELEMENT_LONG": "inline"},
    "float64": {"Real": "Double", "Complex": "Complex128", "ELEMENT_LONG": "FLOAT64_OUTLINED"},
}


class Formula(NamedTuple):
    name: str
    input_names: tuple[str, ...]
    expression: str
    header: str = ""
    #: Statements that come before the expression.
    steps: str = ""
    #: Whether it names `Double` or `Complex128`, though no operand and no result may be one.
    needs_float64: bool = False
    #: Above one, the expression is a `Results`, which the header defines with members r0, r1, ...
    results: int = 1
    #: It has loops, or much code, so a thread takes one element and the kernel holds one copy.
    is_long: bool = False

    @property
    def template(self) -> dict[str, TemplateValue]:
        """What a launch adds to its template, so that the formula has the types that it names."""
        return {"Widest": mx.float64} if self.needs_float64 else {}

    def definitions(self, dialect: Dialect) -> str:
        """`elementwise::evaluate`. The namespace hides each language's functions behind ours."""
        names = self.input_names
        types = ", ".join(f"typename In{i}" for i in range(len(names)))
        parameters = ", ".join(f"In{i} {name}" for i, name in enumerate(names))
        # With the #line marks, compilers count lines as the kernel's author does.
        expression = f'(\n#line 1 "expression"\n{self.expression}\n)'
        return (
            f'namespace elementwise {{\n#line 1 "library"\n{_library(dialect)}\n'
            f'#line 1 "header"\n{self.header}\n\n#line 1 "generated"\n'
            f"template <typename Out, {types}>\n"
            f"inline Out evaluate({parameters}) {{\n{self.steps}\n"
            f"return Stored<Out>::from({expression});\n}}\n}}\n"
        )


@cache
def _library(dialect: Dialect) -> str:
    spelling = SPELLINGS[dialect]
    parts = [
        spelling.built_ins(),
        *map(read_source, ("element_types.h", "quotient.h", "float_bits.h", "integer_math.h")),
        *_in_precision("float32"),
        "#ifdef MLXBACKEND_FLOAT64",
        float64_built_ins(),
        *_in_precision("float64"),
        mixed_overloads(),
        read_source("mixed_complex.h"),
        "#endif",
    ]
    return Template("\n".join(parts)).substitute(asdict(spelling))


def _in_precision(precision: str) -> list[str]:
    """Overloads, and not templates, so that an integer argument still converts."""
    own = (f"{precision}_math.h", "real_math.h", "complex_math.h", f"{precision}_special.h")
    macros = _MACROS[precision]
    return [
        *(f"#define {name} {value}" for name, value in macros.items()),
        *map(read_source, (*own, "special_math.h")),
        *(f"#undef {name}" for name in macros),
    ]
