import io

import numpy as np
import pytest

import semidual
from semidual.core.problems.pairs import clusters
from tests.maths import uvp
from tests.tables.test_reading import npy, parquet, read, xlsx

X, TRUTH = clusters(2).coupled(500, np.random.default_rng(1))
ROWS = X.tolist()
BODIES = {
    "application/json": f'{{"points": {ROWS}}}',
    "application/x-npy": npy(X),
    "text/csv": "a,b\n" + "".join(f"{a},{b}\n" for a, b in ROWS),
    "text/tab-separated-values": "".join(f"{a}\t{b}\n" for a, b in ROWS),
    "application/vnd.apache.parquet": parquet({"a": X[:, 0], "b": X[:, 1]}),
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": xlsx(
        data=[["a", "b"], *ROWS]
    ),
}


@pytest.fixture
def route(fitted):
    return f"/maps/{fitted['map_id']}"


@pytest.fixture
def exported(stack, route, tmp_path):
    (tmp_path / "map").write_bytes(stack.get(f"{route}/export").content)
    return semidual.load(tmp_path / "map")


def test_a_map_between_tables_is_accurate_both_ways_and_says_so(stack, route, exported):
    assert uvp(exported(X), TRUTH) < 2
    assert uvp(exported.inverse(TRUTH), X) < 2
    about = stack.get(route).json()
    assert (about["columns"], about["estimator"]) == (["a", "b"], "neural")
    assert about["w2_squared"] == pytest.approx(np.square(TRUTH - X).sum(axis=1).mean(), rel=0.2)
    assert about["quality"]["round_trip_error"] < 0.01
    assert stack.get(f"{route}/diagnostics").json()["outer_gap"] is None


@pytest.mark.parametrize("media_type", BODIES)
@pytest.mark.parametrize(("direction", "t"), [("forward", 1), ("inverse", 0.25)])
def test_every_format_gets_the_exported_maps_answer(
    stack, route, exported, media_type, direction, t
):
    query, headers = {"direction": direction, "t": t}, {"Content-Type": media_type}
    response = stack.post(
        f"{route}/transport", content=BODIES[media_type], headers=headers, params=query
    )
    assert response.headers["content-type"].startswith(media_type)
    moved = response.json()["points"] if "json" in media_type else read(response.content).points
    np.testing.assert_allclose(moved, (1 - t) * X + t * exported(X, direction), atol=1e-6)


def test_accept_changes_the_format_and_a_large_answer_is_whole(stack, route, exported, rng):
    points = rng.normal(size=(100_000, 2))
    response = stack.post(
        f"{route}/transport",
        json={"points": points.tolist()},
        headers={"Accept": "application/x-npy"},
    )
    np.testing.assert_allclose(np.load(io.BytesIO(response.content)), exported(points), atol=1e-6)


def test_far_points_are_counted_and_impossible_ones_refused(stack, route):
    response = stack.post(f"{route}/transport", json={"points": [[0, 0], [0, 50], [-50, 0]]})
    assert response.headers["X-Points-Outside"] == "2"
    assert response.headers["X-Columns-Outside"] == "a,b"
    assert response.json()["outside_columns"] == ["a", "b"]
    for points, words in [([[0, 0], [1e90, 0]], "row 2"), ([[1, 2, 3]], "dimension 2")]:
        response = stack.post(f"{route}/transport", json={"points": points})
        assert response.status_code == 422
        assert words in response.json()["detail"]


def test_a_bad_table_is_refused_and_not_stored(stack):
    before = stack.get("/datasets").json()["total"]
    response = stack.post(
        "/datasets", content="a,b\n1,2\n3,x\n5,6\n", headers={"Content-Type": "text/csv"}
    )
    assert response.status_code == 422
    assert "row 3 (data row 2), column 'b'" in response.json()["detail"]
    assert (
        stack.post("/datasets", content="1,2", headers={"Content-Type": "image/png"}).status_code
        == 415
    )
    assert stack.get("/datasets").json()["total"] == before


def test_a_dataset_can_go_only_after_its_experiments_and_their_maps(stack, rng):
    x = rng.normal(size=(20, 2))
    problem = {"source": stack.upload(x), "target": stack.upload(x + 1)}
    experiment = stack.finish(stack.submit({"problem": problem}))
    transport = f"/maps/{experiment['map_id']}/transport"
    assert stack.post(transport, json={"points": [[0, 0]]}).json()["points"] == [
        pytest.approx([1, 1])
    ]
    assert stack.delete(f"/datasets/{problem['source']}").status_code == 409
    stack.delete(f"/experiments/{experiment['id']}")
    assert stack.post(transport, json={"points": [[0, 0]]}).status_code == 404
    assert stack.delete(f"/datasets/{problem['source']}").status_code == 204
