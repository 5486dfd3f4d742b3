"""A program as text for people."""

from collections.abc import Iterator
from functools import partial

from .program import Json, Program

_SIGNS = {
    "add": "+", "sub": "-", "mul": "*", "floordiv": "//", "truediv": "/", "mod": "%", "pow": "**",
    "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip


def listing(program: Program) -> str:
    return "\n".join(_lines(program, "main", program.main))


def requirement_text(program: Program, requirement: Json) -> str:
    return f"{_text(program, requirement['require'])} is {_text(program, requirement['equals'])}"


def _text(program: Program, item: Json, typed: bool = False) -> str:
    text = partial(_text, program)

    def join(items: list[Json]) -> str:
        return ", ".join(text(one, typed) for one in items)

    if isinstance(item, list):
        return f"[{join(item)}]"
    if not isinstance(item, dict):
        return repr(item)
    ((tag, content),) = item.items()
    if tag == "value":
        dtype, shape = program.types[content]
        return f"v{content}" + f": {dtype}{shape}" * typed
    if tag in ("constant", "numpy"):
        number, dtype = content[:2] if tag == "constant" else (content, "")
        values = program.constants[number]
        return f"<{dtype or values.dtype}{list(values.shape)}>"
    if tag == "dict":
        return "{" + ", ".join(f"{text(k)}: {text(v, typed)}" for k, v in content) + "}"
    if tag == "container":
        return f"{content[0].rpartition(':')[2]}({text(content[2], typed)})"
    if tag == "float":
        return repr(float.fromhex(content))
    if tag in ("dtype", "ellipsis"):
        return content or "..."
    if tag == "length":
        return f"v{content[0]}.shape[{content[1]}]"
    if tag == "apply":
        return f"({text(content[1])} {_SIGNS[content[0]]} {text(content[2])})"
    if tag == "call":
        return f"{content['op']}({_arguments(program, content['arguments'])})"
    return f"{tag * (tag != 'tuple')}({join(content)})"


def _arguments(program: Program, call: Json, typed: bool = False) -> str:
    by_position = [_text(program, one, typed) for one in call[0]["tuple"]]
    by_name = [f"{name}={_text(program, one, typed)}" for name, one in call[1]["dict"]]
    return ", ".join(by_position + by_name)


def _lines(program: Program, name: str, block: Json) -> Iterator[str]:
    text = partial(_text, program)
    yield f"def {name}({_arguments(program, block['parameters'], typed=True)}):"
    for call in block["calls"]:
        if "require" in call:
            yield f"    require {requirement_text(program, call)}"
            continue
        function = call["op"]
        if "body" in call:
            yield from (f"    {line}" for line in _lines(program, "body", call["body"]))
            options = [f"{key}={text(value)}" for key, value in call["options"]["dict"]]
            function += f"({', '.join(['body', *options])})"
        target = "" if call["results"] is None else f"{text(call['results'], True)} = "
        yield f"    {target}{function}({_arguments(program, call['arguments'])})"
    yield f"    return {text(block['result'])}"
