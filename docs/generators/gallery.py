"""A page for each example, with what it printed and drew in this build."""

import ast
import os
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
STYLE = Path(__file__).parents[1] / "static" / "plots.mplstyle"
#: The examples that need more than `python`.
LAUNCHERS = {"data_parallel": ["-m", "mlxbackend", "launch", "-n", "4"]}

INDEX = """# Gallery

Each example ran when this site was built, and its page shows what it printed and drew. They need
the extra `examples`: `pip install ".[examples]"`.

::::{{container}} gallery
{cards}
::::

:::{{toctree}}
:hidden:

{pages}
:::
"""
PAGE = """# {title}

{description}

{images}

Running `{command}` prints:

```text
{output}```

{{download}}`Download the script </examples/{name}.py>`.

```{{literalinclude}} /examples/{name}.py
:lines: {first_line}-
```
"""


def write_pages(folder: Path) -> None:
    scripts = sorted(EXAMPLES.glob("*.py"))
    cards = [write_page(script, folder / "gallery" / script.stem) for script in scripts]
    cards.sort(key=lambda card: "![" not in card)  # Those with a picture come first.
    pages = "\n".join(f"{script.stem}/index" for script in scripts)
    index = INDEX.format(cards="\n".join(cards), pages=pages)
    (folder / "gallery" / "index.md").write_text(index, "utf-8")


def write_page(script: Path, folder: Path) -> str:
    """Run the example in `folder`, write its page there, and return its card for the index."""
    folder.mkdir(parents=True)
    name, launcher = script.stem, LAUNCHERS.get(script.stem, [])
    command, styled = [sys.executable, *launcher, script], os.environ | {"MATPLOTLIBRC": str(STYLE)}
    output = subprocess.check_output(command, cwd=folder, env=styled, text=True)
    images = [image.name for image in sorted(folder.glob("*.png"))]

    module = ast.parse(script.read_bytes())
    title, _, description = (ast.get_docstring(module) or "").partition(".\n")
    page = PAGE.format(
        name=name,
        title=title,
        description=description,
        images="\n\n".join(f"![The plot of this example]({image})" for image in images),
        command=" ".join(["python", *launcher, script.name]),
        output=output,
        first_line=module.body[1].lineno,
    )
    (folder / "index.md").write_text(page, "utf-8")
    picture = f"![]({name}/{images[0]})" if images else ""
    return f"- [{picture}{title}]({name}/index.md)"
