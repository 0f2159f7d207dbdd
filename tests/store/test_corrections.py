import numpy as np
import pytest

from semidual.core.errors import Conflict, InvalidInput, TooLarge
from semidual.core.limits import Limits
from semidual.core.spec.experiment import Spec
from semidual.core.spec.selection import Labels
from semidual.core.store import datasets, experiments, summaries
from semidual.core.tables.features import Features


def add(database, points, names=("a", "b"), weights=None, labels=None):
    features = Features(points, [0, 1], list(names), {}, None, weights)
    column = None if weights is None else "w"
    with database.write() as session:
        return datasets.add(session, None, features, 0, column, labels).id


def submit(database, batches, reference=None, key=None, **limits):
    spec = Spec(problem={"batches": batches, "reference": reference})
    return experiments.submit(database, spec, Limits(**limits), key)


def test_labels_and_chosen_rows_come_back_from_several_blocks(database, rng, monkeypatch):
    monkeypatch.setattr(datasets, "BLOCK_BYTES", 500)
    points, weights = rng.normal(size=(101, 2)), rng.uniform(1, 2, 101)
    labels = Labels("type", ["", "T", "B"], rng.integers(0, 3, 101))
    id_, rows = add(database, points, weights=weights, labels=labels), np.array([0, 7, 8, 100])
    with database.read() as session:
        some = datasets.load_rows(database, datasets.get(session, id_), rows)
    assert np.array_equal(some.points, points[rows])
    np.testing.assert_allclose(some.weights, weights[rows] / weights[rows].max())
    assert np.array_equal(datasets.load_pair(database, id_, id_)[0].points, points)
    assert np.array_equal(datasets.load_labels(database, id_).texts, labels.texts)


def test_a_batch_that_could_not_serve_is_never_the_reference(database, rng):
    odd = add(database, rng.normal(size=(90, 2)), ("a", "c"))
    tiny = add(database, rng.normal(size=(5, 2)))
    good = [add(database, rng.normal(size=(40, 2)), names) for names in ("ab", "BA")]
    id_ = submit(database, [odd, tiny, *good], key="once")
    with database.read() as session:
        reference = experiments.get(session, id_).spec["problem"]["reference"]
        moved = [run.batch for run in summaries.runs(session, id_)]
    assert reference in good
    assert moved == [batch for batch in (odd, tiny, *good) if batch != reference]
    assert submit(database, [odd, tiny, *good], key="once") == id_


def test_batches_and_the_reference_stay_while_their_correction_does(database, rng):
    batch, reference = (add(database, rng.normal(size=(30, 2))) for _ in range(2))
    id_ = submit(database, [batch], reference)
    for dataset in (batch, reference):
        with pytest.raises(Conflict, match=id_), database.write() as session:
            datasets.delete(session, dataset)
    with database.write() as session:
        experiments.delete(session, id_)
    with database.write() as session:
        datasets.delete(session, batch)
        datasets.delete(session, reference)


def test_a_refused_correction_stores_nothing(database, rng):
    tiny, *ids = (add(database, rng.normal(size=(rows, 2))) for rows in (5, 30, 30, 30))
    for reference in (None, ids[0]):
        with pytest.raises(InvalidInput, match=r"problem\.batches: There is no dataset"):
            submit(database, [*ids, "nothing"], reference)
        with pytest.raises(TooLarge, match="MAX_RUNS"):
            submit(database, ids, reference, max_runs=1)
    with pytest.raises(InvalidInput, match="The reference has 5 rows"):
        submit(database, ids, tiny)
    with database.read() as session:
        assert summaries.page(session, 1, 0) == ([], 0)
