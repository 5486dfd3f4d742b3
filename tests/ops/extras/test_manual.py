import re
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[3] / "docs" / "extras.md").read_text()
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_runs_as_it_stands(code):
    exec(code, {})
