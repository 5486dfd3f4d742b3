import numpy as np
from IPython.core.formatters import DisplayFormatter

import mlxbackend
import mlxbackend.numpy as mnp


def test_a_cell_shows_what_it_shows_for_numpy(events):
    shown = DisplayFormatter().format
    with mlxbackend.forbid_fallback():
        x = mnp.array(values := np.arange(1e4).reshape(100, -1)) / 8
    assert shown(x) == shown(values / 8)
    assert [one.kind for one in events] == ["upload"]
