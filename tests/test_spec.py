import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from semidual.core.errors import InvalidInput, TooLarge
from semidual.core.limits import Limits
from semidual.core.solver.sizing import size
from semidual.core.spec.experiment import RunPlan, Spec

CLUSTERS = {"benchmark": "clusters", "dim": 2}
DATASETS = {"source": "a", "target": "b"}
BATCHES = {"batches": ["a", "b"]}
sizes = st.integers(20, 10**5)


@given(
    sample_sizes=st.lists(st.tuples(sizes, sizes), min_size=1, max_size=6, unique=True),
    seeds=st.integers(1, 5),
    seed=st.integers(0, 2**61),
    preset=st.sampled_from(["default", "accurate", "paper"]),
)
def test_a_study_expands_to_every_cell_and_seed_and_survives_storage(
    sample_sizes, seeds, seed, preset
):
    spec = Spec(
        problem=CLUSTERS,
        sample_sizes=sample_sizes,
        seeds=seeds,
        seed=seed,
        solver={"preset": preset},
    )
    plans = spec.plans(Limits(), 2)
    assert len(plans) == len(sample_sizes) * seeds
    assert {(p.n, p.m, p.seed - seed) for p in plans} == {
        (*s, k) for s in sample_sizes for k in range(seeds)
    }
    assert Spec.model_validate_json(spec.model_dump_json()) == spec


@given(
    st.sampled_from(sorted(Spec.model_fields)),
    st.recursive(st.none() | st.integers() | st.floats() | st.text(), st.lists),
)
def test_any_value_is_refused_or_gives_runs(field, value):
    try:
        plans = Spec.model_validate({"problem": CLUSTERS, field: value}).plans(Limits(), 2)
    except ValidationError, InvalidInput:
        return
    assert 1 <= len(plans) <= Limits().max_runs


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"problem": {"benchmark": "mix3to10", "dim": 3}}, "dim must be one of"),
        ({"kind": "fit", "sample_sizes": [100]}, "sample_sizes applies only"),
        ({"sample_sizes": [100, [100, 100]]}, "twice"),
        ({"cost": "standardized"}, "euclidean"),
        ({"keep_shares": True}, "only to datasets"),
        ({"kind": "approximation", "problem": DATASETS}, "needs a benchmark"),
        ({"kind": "approximation", "solver": {"balance": True}}, "solver.balance"),
        ({"solver": {"map_lr": math.nan}}, "map_lr"),
        ({"transform": "auto"}, "only to datasets"),
        ({"kind": "correction", "problem": DATASETS}, "goes with problem.batches"),
        ({"kind": "fit", "problem": BATCHES}, "goes with problem.batches"),
        ({"problem": {"batches": ["a"]}}, "needs two batches"),
        ({"problem": {"batches": ["a"], "reference": "a"}}, "needs two batches"),
        ({"problem": {"batches": ["a", "b", "a"]}}, "twice"),
        ({"problem": BATCHES, "solver": {"steps": 5}}, "solver does not apply"),
        ({"problem": BATCHES, "keep_shares": True}, "keep_shares does not apply"),
        ({"problem": BATCHES, "seeds": 2}, "seeds does not apply"),
        ({"problem": BATCHES, "cofactor": 150}, "cofactor applies only"),
    ],
)
def test_a_spec_that_could_not_be_honoured_is_refused(fields, cause):
    with pytest.raises(ValidationError, match=cause):
        Spec.model_validate({"problem": CLUSTERS} | fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"seeds": 2**31 - 1},
        {"sample_sizes": [10**9]},
        {"solver": {"map_widths": [10**5, 10**5]}},
        {"solver": {"batch_size": 10**9}},
        {"kind": "approximation", "map_widths": [10**4]},
        {"solver": {"batch_size": 65_536, "map_widths": [2048] * 4}},
        {"rademacher": True, "sample_sizes": [10**7]},
    ],
)
def test_limits_are_checked_before_anything_is_built(fields):
    with pytest.raises(TooLarge, match="SEMIDUAL_MAX_"):
        Spec.model_validate({"problem": CLUSTERS} | fields).plans(Limits(), 2)


@pytest.mark.parametrize(("fields", "transform"), [({}, "auto"), ({"transform": "none"}, "none")])
def test_a_correction_picks_its_scale_unless_told_and_survives_storage(fields, transform):
    spec = Spec(problem=BATCHES, **fields)
    assert (spec.kind, spec.transform) == ("correction", transform)
    assert Spec.model_validate_json(spec.model_dump_json()) == spec


def test_the_paper_preset_is_appendix_d():
    request = Spec(problem=CLUSTERS, solver={"preset": "paper"}).request(RunPlan(0))
    settings = size(request, 128, 500, 500).written_into(request)
    assert (settings.potential_widths, settings.map_widths) == (
        (256, 256, 128),
        (512, 1024, 2048, 1024, 512),
    )
    assert (settings.steps, settings.inner_steps, settings.batch_size) == (10_000, 10, 500)
    assert (settings.optimizer, settings.potential_lr, settings.map_lr, settings.beta) == (
        "adam",
        1e-3,
        1e-3,
        1e-4,
    )
    extras = (
        "balance",
        "stratify",
        "smoothing",
        "selection",
        "anneal",
        "correction",
        "weight_decay",
        "sparsity",
    )
    assert not any(getattr(settings, name) for name in extras)


def test_an_approximation_cell_has_the_papers_plain_networks():
    spec = Spec(problem=CLUSTERS, kind="approximation", potential_widths=[16], map_widths=[2])
    spec = Spec.model_validate_json(spec.model_dump_json())
    settings = spec.request(spec.plans(Limits(), 2)[0])
    assert (settings.potential_widths, settings.map_widths) == ((16, 16, 8), (2, 4, 8, 4, 2))
    assert (settings.networks, settings.potential_on) == ("paper", "target")
    assert not any([settings.balance, settings.selection, settings.correction])


def test_sizes_on_datasets_are_picked_or_checked():
    spec = Spec(problem=DATASETS, kind="estimation")
    assert spec.for_rows(4000, 9000).sample_sizes == [62, 125, 250, 500, 1000]
    with pytest.raises(InvalidInput, match="at least 320 rows"):
        spec.for_rows(300, 9000)
    with pytest.raises(InvalidInput, match="at most half"):
        Spec(problem=DATASETS, kind="estimation", sample_sizes=[3000]).for_rows(4000, 9000)


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[1] / "examples").glob("*.json")), ids=lambda p: p.name
)
def test_the_example_specs_are_valid(path):
    spec = Spec.model_validate(json.loads(path.read_text()))
    assert spec.plans(Limits(), spec.problem.dim)
