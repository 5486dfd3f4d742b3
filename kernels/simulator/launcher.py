"""Turns the Metal source that MLX generates into a program that the runtime can call.

No rewrite moves a line, so that the compiler's errors point into the user's text.
"""

import itertools
import re
from collections.abc import Iterator

from . import rules

_PARAMETER = re.compile(r"^  (.+) (\w+) \[\[(\w+)(?:\(\d+\))?\]\](?=,$|\) \{$)", re.MULTILINE)
_ENTRY = re.compile(r"\[\[kernel\]\] void (custom_kernel_\w+)\(")
_INSTANTIATION = re.compile(r"^template \[\[host_name.*decltype\((.+?)\).*$", re.MULTILINE)
_STANDARD_INCLUDE = re.compile(
    r"^[ \t]*#[ \t]*include[ \t]*"
    r"<metal_(?:stdlib|math|atomic|simdgroup|integer|common|compute|limits|relational)>",
    re.MULTILINE,
)

_QUALIFIERS = r"(?:(?:volatile|unsigned|signed|typename)\s+|alignas\s*\([^;]*?\)\s*)*"
_SHARED_VARIABLES = re.compile(
    rf"(?<=[;{{}}\n])(?P<space>\s*)(?P<type>{_QUALIFIERS}threadgroup\s+{_QUALIFIERS}"
    r"[\w:]+(?:\s*<[^;{}]*?>(?:::\w+)?)?)\s+"
    r"(?P<names>\w+\s*(?:\[[^;\]]*\]\s*)*(?:,\s*\w+\s*(?:\[[^;\]]*\]\s*)*)*);"
)
_DECLARATOR = re.compile(r"(\w+)(\s*(?:\[[^\]]*\]\s*)*)")
_VECTOR = r"(?:uchar|u?short|u?int|u?long|half|float)[234]|(?:metal::)?vec\s*<[^<>()]*>"

_INDEX = "sim_at->thread_index_in_threadgroup"
_FULL_GROUP = "sim_at->dispatch_threads_per_threadgroup"
_DERIVED_ATTRIBUTES = {
    "thread_index_in_threadgroup": _INDEX,
    "thread_index_in_simdgroup": f"{_INDEX} % 32",
    "thread_index_in_quadgroup": f"{_INDEX} % 4",
    "simdgroup_index_in_threadgroup": f"{_INDEX} / 32",
    "quadgroup_index_in_threadgroup": f"{_INDEX} / 4",
    "simdgroups_per_threadgroup": "sim_groups(sim_at->threads_per_threadgroup, 32)",
    "quadgroups_per_threadgroup": "sim_groups(sim_at->threads_per_threadgroup, 4)",
    "dispatch_simdgroups_per_threadgroup": f"sim_groups({_FULL_GROUP}, 32)",
    "dispatch_quadgroups_per_threadgroup": f"sim_groups({_FULL_GROUP}, 4)",
    "thread_execution_width": "32",
    "threads_per_simdgroup": "32",
    "grid_origin": "uint3(0)",
    "grid_size": "sim_vector(sim_at->threads_per_grid)",
}


def buffer_names(metal: str) -> list[str]:
    """The kernel's buffer parameters, in order."""
    return [name for _, name, attribute in _PARAMETER.findall(metal) if attribute == "buffer"]


def without_standard_includes(metal: str) -> str:
    """prelude.h stands in for them all."""
    return _STANDARD_INCLUDE.sub("", metal)


def _arguments(metal: str) -> Iterator[str]:
    buffers = itertools.count()
    for kind, _, attribute in _PARAMETER.findall(metal):
        if attribute == "buffer":
            pointer = f"({kind[:-1]}*)sim_buffers[{next(buffers)}].first"
            yield f"*{pointer}" if kind.endswith("&") else pointer
        else:
            yield _DERIVED_ATTRIBUTES.get(attribute, f"sim_vector(sim_at->{attribute})")


def _place_shared_variables(body: str) -> str:
    """Make each threadgroup variable a reference into memory that the runtime hands out."""
    numbers = itertools.count()

    def references(declaration: re.Match[str]) -> str:
        kind = re.sub(r"alignas\s*\(.*\)", "", " ".join(declaration["type"].split()))
        text = ""
        for name, extents in _DECLARATOR.findall(declaration["names"]):
            alias = f"sim_shared_{(number := next(numbers))}"
            text += f"typedef {kind} {alias}{' '.join(extents.split())}; "
            text += f'static_assert(sizeof({alias}) <= 32768, "over 32 KB of threadgroup memory"); '
            text += f"{alias}& {name} = *({alias}*)sim_shared({number}, sizeof({alias}));"
        newlines = declaration[0].count("\n", len(declaration["space"]))
        return declaration["space"] + text + "\n" * newlines

    return _SHARED_VARIABLES.sub(references, body)


def _copy_conditional_operands(code: str) -> str:
    """Clang finds no common type for `c ? x[i] : T(0)` when T is a class in an address space."""
    open_conditionals = [0]  # One count for each level of brackets.

    def visit(token: re.Match[str]) -> str:
        text = token[0]
        if text in "([{":
            open_conditionals.append(0)
        elif text in ")]}" and len(open_conditionals) > 1:
            open_conditionals.pop()
        elif text == "?" or (text == ":" and open_conditionals[-1]):
            open_conditionals[-1] += 1 if text == "?" else -1
            return f"{text} sim::ByValue() = "
        return text

    return re.sub(r'"(?:[^"\\\n]|\\.)*"|::|[][(){}?:]', visit, code)


def _as_opencl(code: str) -> str:
    code = _copy_conditional_operands(code)
    code = re.sub(r"(?m)^[ \t]*#pragma (?:clang loop|unroll).*", "", code)  # It doubles the build.
    code = re.sub(rf"\b({_VECTOR})(?=\s*\()", r"sim::make_vector<\1>", code)
    # OpenCL binds no temporary to a `thread` reference, and calls no `thread` method on one.
    code = re.sub(r"\b(?:const +thread|thread +const)\b(?=[^;,()*]*&)", "const", code)
    return re.sub(r"(\)\s*(?:const\s+)?)thread\b(?=\s*[:{;=]|\s+const\b)", r"\1", code)


def translate_header(metal: str) -> str:
    """Translate preprocessed Metal that holds no kernel."""
    rules.check(metal)
    return _as_opencl(metal)


def translate(metal: str, earlier: str) -> str:
    """Translate the preprocessed Metal that follows `earlier`, and add the entry `sim_entry`."""
    rules.check(metal, earlier)
    entry = _ENTRY.search(metal)
    assert entry is not None
    instantiation = _INSTANTIATION.search(metal)
    call = f"{(instantiation or entry)[1]}({', '.join(_arguments(metal))})"

    # Metal allows threadgroup variables in the kernel alone. Clang refuses any left in the header.
    header, body = metal[: entry.start()], metal[entry.start() + len("[[kernel]]") :]
    body = _PARAMETER.sub(r"  \1 \2", _INSTANTIATION.sub("", body))
    return f"""{_as_opencl(header + _place_shared_variables(body))}
inline uint3 sim_vector(const uint* v) {{ return uint3{{v[0], v[1], v[2]}}; }}
inline uint sim_groups(const uint* v, uint n) {{ return (v[0] * v[1] * v[2] + n - 1) / n; }}
extern "C" __attribute__((visibility("default")))
void sim_entry(const sim::Buffer* sim_buffers, const sim::Attributes* sim_at) {{ {call}; }}
"""
