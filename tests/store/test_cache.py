import pytest

from semidual.api.cache import SMALLEST_MAP_BYTES, MapCache
from semidual.core.errors import NotFound
from semidual.core.store import experiments, queue, summaries
from tests.fixtures import FIRST_MAP
from tests.store.test_queue import RESULT, do, submit

DATA = FIRST_MAP.to_bytes()
SIZE = max(len(DATA), SMALLEST_MAP_BYTES)


def stored_maps(database, count):
    """An experiment's id, and its maps' ids."""
    id_ = submit(database, count)
    while claim := do(database, queue.claim):
        do(database, queue.succeed, claim, queue.Result(RESULT.info, DATA, [], {}), 1)
    return id_, [run.map_id for run in do(database, summaries.runs, id_)]


def test_the_map_used_least_recently_makes_room(database):
    cache, (_, (a, b, c)) = MapCache(database, 2 * SIZE), stored_maps(database, 3)
    first, second, _, _ = map(cache.get, [a, b, a, c])
    assert cache.get(a) is first
    assert cache.get(b) is not second


def test_a_map_larger_than_the_cache_is_still_served(database):
    _, (id_,) = stored_maps(database, 1)
    assert MapCache(database, SIZE - 1).get(id_).info == FIRST_MAP.info


def test_a_deleted_map_is_not_served_from_the_cache(database):
    cache, (experiment, (id_,)) = MapCache(database, SIZE), stored_maps(database, 1)
    cache.get(id_)
    do(database, experiments.delete, experiment)
    with pytest.raises(NotFound):
        cache.get(id_)
