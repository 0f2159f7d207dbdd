"""What `semidual.fit` promises about its options, its limits and its caller's state."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
import torch

import semidual
from semidual.core.errors import InvalidInput, TooLarge
from semidual.core.problems.pairs import clusters
from semidual.core.solver.settings import Request

X, Y = clusters(2).sample(1000, 1000, np.random.default_rng(0))


@pytest.fixture(scope="module")
def learned():
    learned = semidual.fit(X, Y, effort=0.25, seed=3)
    assert learned.info.estimator == "neural"
    return learned


def test_an_option_at_its_default_changes_nothing(learned):
    again = semidual.fit(X, Y, **asdict(Request(effort=0.25)), seed=3)
    np.testing.assert_array_equal(again(X), learned(X))


def test_the_recorded_settings_give_the_map_again(learned):
    training = json.loads(learned.info.model_dump_json())["training"]
    assert None not in training["settings"].values()
    again = semidual.fit(X, Y, seed=training["seed"], **training["settings"])
    np.testing.assert_array_equal(again(X), learned(X))
    assert again.info == learned.info


def test_no_score_is_reported_from_rows_that_were_trained_on(learned):
    *races, last = learned.info.training["rounds"]
    assert all("round_trip" in entry for entry in races)
    assert last["rows"] == "everything"
    assert "round_trip" not in last | learned.info.training


@pytest.mark.parametrize(
    ("shape", "options", "limit"),
    [
        ((30, 20_000), {}, "MAX_DIM"),
        ((101, 2), {}, "MAX_ROWS"),
        ((30, 2), {"map_widths": [10**5]}, "MAX_NETWORK_PARAMETERS"),
        ((30, 2), {"batch_size": 10**9}, "MAX_BATCH_SIZE"),
    ],
)
def test_the_services_limits_hold(monkeypatch, shape, options, limit):
    monkeypatch.setenv("SEMIDUAL_MAX_ROWS", "100")
    with pytest.raises(TooLarge, match=limit):
        semidual.fit(np.zeros(shape), np.zeros(shape), **options)


@pytest.mark.parametrize(
    ("options", "words"),
    [({"epochs": 3}, "epochs: There is no such option"), ({"steps": -1}, "steps: .* greater")],
)
def test_a_bad_option_is_refused_by_name(options, words):
    with pytest.raises(InvalidInput, match=words):
        semidual.fit(X, Y, **options)


@pytest.fixture
def doubles():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_the_callers_torch_modes_change_nothing(learned, doubles, mode, tmp_path):
    state = torch.get_rng_state()
    with mode():
        semidual.fit(X, Y, effort=0.25, seed=3).save(tmp_path / "map")
        loaded = semidual.load(tmp_path / "map")
        np.testing.assert_array_equal(
            (loaded(X), loaded.inverse(Y)), (learned(X), learned.inverse(Y))
        )
        assert not torch.is_grad_enabled()
    assert torch.get_default_dtype() == torch.float64
    assert torch.equal(torch.get_rng_state(), state)


def test_concurrent_transports_leave_the_thread_count_alone(learned):
    torch.set_num_threads(3)
    try:
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(learned, [np.tile(X, (k % 12 + 1, 1)) for k in range(48)]))
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(1)
