import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mlxbackend import FeedClosed

PATIENCE = 120


def test_batches_go_in_and_results_come_out_in_order(xp):
    def batches():
        buffer = np.zeros(200, np.float32)  # Loaders often fill one buffer again and again.
        for i in range(6):
            buffer[...] = i
            yield {"x": buffer, "number": i}

    with xp.infeed(batches()) as infeed, xp.outfeed(capacity=6) as outfeed:
        for batch in infeed:
            assert batch["x"].device == xp.device
            outfeed.put((batch["number"], xp.sum(batch["x"])))
    results = list(outfeed)
    assert results == [(i, 200 * i) for i in range(6)]
    assert isinstance(results[0][1], np.ndarray)


def test_a_source_is_drawn_on_ahead_of_use_but_no_further(xp):
    drawn = [threading.Event() for _ in range(100)]

    def batches():
        for i in itertools.count():
            drawn[i].set()
            yield np.array([i])

    with xp.infeed(batches(), capacity=2) as feed:
        assert drawn[2].wait(PATIENCE)  # Two wait in the feed, and the third for room.
        assert (len(feed), drawn[3].is_set()) == (2, False)
        assert feed.get(PATIENCE).tolist() == [0]
        assert drawn[3].wait(PATIENCE)
    assert not feed._pump.is_alive()
    assert not drawn[4].is_set()


@pytest.mark.parametrize("kind", ["infeed", "outfeed"])
def test_a_feed_times_out_and_closes_without_losing_a_batch(xp, kind):
    feed = getattr(xp, kind)(capacity=1)
    batch = np.ones(2) if kind == "infeed" else xp.ones(2)
    with pytest.raises(TimeoutError, match="no batch"):
        feed.get(timeout=0)
    feed.put(batch)
    with pytest.raises(TimeoutError, match="stayed full"):
        feed.put(batch, timeout=0)
    with ThreadPoolExecutor(1) as pool:
        blocked = pool.submit(feed.put, batch)
        feed.close()
        assert isinstance(blocked.exception(PATIENCE), FeedClosed)
    assert feed.get(PATIENCE).tolist() == [1, 1]
    with pytest.raises(FeedClosed):
        feed.get()


def test_an_error_comes_out_in_its_place(xp):
    def batches():
        yield np.ones(1)
        raise OSError("the disk is gone")

    with xp.infeed(batches()) as feed:
        assert feed.get(PATIENCE).tolist() == [1]
        with pytest.raises(OSError, match="disk"):
            feed.get(PATIENCE)
    with xp.infeed([np.array(["text"])]) as feed, pytest.raises(TypeError, match="not supported"):
        feed.get(PATIENCE)
    with pytest.raises(ValueError, match="capacity"):
        xp.outfeed(capacity=0)
