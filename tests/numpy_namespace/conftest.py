import pytest

from mlxbackend.auto import placement, site


@pytest.fixture
def events(gpu_xp):
    """ "auto" uses each device that takes a GPU's routes. This lists what travels."""
    placement.forget_trips()
    site.watchers.append((seen := []).append)
    with site.using(str(gpu_xp.device)):
        yield seen
    site.watchers.remove(seen.append)
