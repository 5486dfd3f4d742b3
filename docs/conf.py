"""Sphinx's settings. `make docs` builds the site into build/docs."""

import shutil
import sys
from pathlib import Path

from sphinx.application import Sphinx

import mlxbackend

sys.path.insert(0, str(Path(__file__).parent))

from generators import gallery, numpy_table, reference, route_table

project = "mlxbackend"
release = mlxbackend.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx_copybutton"]
exclude_patterns = ["examples"]
myst_heading_anchors = 3
myst_enable_extensions = ["colon_fence"]
default_role = "code"  # Docstrings quote code in single backticks.
autodoc_member_order = "groupwise"
add_module_names = False
toc_object_entries_show_parents = "hide"
copybutton_prompt_text = r">>> |\.\.\. "  # Copy an example without its prompts and its output.
copybutton_prompt_is_regexp = True

html_theme = "furo"
html_title = project
html_static_path = ["static"]
html_css_files = ["site.css"]
html_show_copyright = False
html_copy_source = False


def generate(app: Sphinx) -> None:
    folder = Path(app.srcdir, "generated")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for generator in (reference, route_table, numpy_table, gallery):
        generator.write_pages(folder)


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", generate)
    app.connect("autodoc-process-signature", reference.hide_private_constructor)
