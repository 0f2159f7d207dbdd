import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from benchmarks.families import FAMILIES
from semidual.core.errors import MissingData
from semidual.core.estimators.affine import LINEAR
from semidual.core.measure.measure import Measure
from semidual.core.problems.mix3to10 import Gradient, Mixture, mix3to10
from semidual.core.problems.pairs import clusters, gaussian
from semidual.core.problems.weights import weight_files
from semidual.core.spec.experiment import RunPlan
from semidual.core.studies.draws import stream
from tests.maths import linear_map, uvp
from tests.servers import free_port

PUBLISHED_LINEAR = {2: 14.1, 4: 14.9, 8: 27.3, 16: 41.6, 32: 55.3, 64: 63.9, 128: 63.6}


@pytest.mark.parametrize("dim", PUBLISHED_LINEAR)
def test_mix3to10_matches_the_original_code(dim, weights, rng):
    expected = json.loads((weights.parent / "expected.json").read_text())[str(dim)]
    source, gradient = Mixture(dim), Gradient(dim, weights)
    np.testing.assert_allclose(source.centres, expected["centres"], atol=1e-5)
    np.testing.assert_allclose(
        source.matrices[:, 0], expected["first_row_of_each_matrix"], atol=1e-5
    )
    np.testing.assert_allclose(gradient(np.array(expected["x"])), expected["gradient"], atol=5e-5)

    pair = mix3to10(dim, weights)
    x, truth = pair.coupled(16_384, rng)
    scale = truth[:500].std(axis=0) / gradient(x[:500]).std(axis=0)
    np.testing.assert_allclose(scale, expected["scale"], rtol=0.02)
    linear = LINEAR(*map(Measure.of, pair.sample(30_000, 30_000, rng)))
    assert uvp(linear(x), truth) == pytest.approx(PUBLISHED_LINEAR[dim], rel=0.03)


@pytest.mark.parametrize("dim", [1, 2, 7])
@pytest.mark.parametrize("family", [gaussian, clusters, *FAMILIES.values()])
def test_the_true_map_is_an_optimal_assignment(family, dim, rng):
    x, y = family(dim).coupled(200, rng)
    rows, columns = linear_sum_assignment(-x @ y.T)
    assert np.sum(x * y) == pytest.approx(np.sum(x[rows] * y[columns]), rel=1e-12)


@pytest.mark.parametrize("dim", [2, 16])
def test_gaussian_is_linear_and_clusters_is_not(dim, rng):
    for family, low, high in [(gaussian, 0, 0.3), (clusters, 8, 100)]:
        x, truth = family(dim).test_set()
        assert low < uvp(linear_map(*family(dim).sample(20_000, 20_000, rng))(x), truth) < high


def test_no_seed_draws_the_test_points():
    """Neither as a run's seed, nor for a block of fresh samples, nor for a user's sample."""
    pair, seeds = gaussian(2), [*range(20), 2**32, 2**61]
    streams = [
        *(stream(RunPlan(seed, n, n)) for seed in seeds for n in (None, 100)),
        *(np.random.default_rng([seed, block]) for seed in seeds for block in range(3)),
        *map(np.random.default_rng, seeds),
    ]
    drawn = np.array([pair.sample(100, 100, rng) for rng in streams])
    assert not np.isin(drawn, pair.test_set()).any()
    assert np.isin(pair.test_set()[0], gaussian(2).test_set()).all()


def test_weights_that_are_missing_or_altered_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(MissingData, match="set SEMIDUAL_BENCHMARK_DIR"):
        weight_files(2, None, url=f"http://127.0.0.1:{free_port()}/")
    (tmp_path / "2_v1.pt").write_bytes(b"something else")
    with pytest.raises(MissingData, match=r"no intact 2_v1\.pt"):
        weight_files(2, tmp_path)


def test_weights_are_downloaded_once(weights, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=weights)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        first = weight_files(2, None, url)
        server.shutdown()
    assert weight_files(2, None, url) == first
    assert first[0].read_bytes() == (weights / "2_v1.pt").read_bytes()
