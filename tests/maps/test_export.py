"""onnxruntime runs the files, and finite differences check the gradients."""

import copy
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import semidual
from semidual.core.errors import InvalidInput
from semidual.core.maps import file, stages
from semidual.core.maps.map import Map
from tests.maps.examples import DIM, EXAMPLES, POINTS, STORED, map_of

KINDS = sorted(set(file.STAGES) - {"Stage", "_Network"})
DIRECTIONS = ["forward", "inverse"]
NEURAL = map_of(EXAMPLES["Gradient"][0])


def opened(content):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options)


def run(content, points):
    session = opened(content)
    (given,) = session.get_inputs()
    dtype = {"tensor(float)": np.float32, "tensor(double)": np.float64}[given.type]
    return session.run(None, {given.name: points.astype(dtype)})[0]


def assert_exports_agree(learned, points, direction="forward"):
    """To single precision of each column's spread, however far from zero it lies."""
    expected, content = learned.move(points, direction), learned.to_onnx(direction)
    onnx.checker.check_model(content, full_check=True)
    module = learned.to_torch(direction).float()
    for moved in (run(content, points), module(torch.tensor(points)).numpy()):
        np.testing.assert_allclose((moved - expected) / np.ptp(expected, axis=0), 0, atol=2e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_stage_exports_and_backpropagates(kind):
    for stage in EXAMPLES[kind]:
        assert kind in [type(part).__name__ for part in stage.modules()]
        learned = map_of(stage)
        assert_exports_agree(learned, POINTS)
        module = pickle.loads(pickle.dumps(Map.from_bytes(learned.to_bytes()).to_torch()))
        x = torch.tensor(POINTS, requires_grad=True)
        assert torch.autograd.grad(module(x).sum(), x)[0].isfinite().all()
        assert torch.autograd.gradcheck(module, x[-8:], fast_mode=True)
        assert module.to("meta")(x.to("meta")).is_meta


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_stage_takes_any_number_of_rows_and_any_units(kind):
    offset, units = np.array([1.7e9, 0, -1e4]), np.array([100, 1e-9, 1e-2])
    for stage in EXAMPLES[kind]:
        assert_exports_agree(map_of(stage, offset, units), POINTS[20:] * units + offset)
        content = map_of(stage).to_onnx()
        for rows in range(5):
            expected = stage.move(POINTS[:rows])
            np.testing.assert_allclose(run(content, POINTS[:rows]), expected, 1e-5, 1e-5)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("name", STORED)
def test_stored_maps_export(name, direction, rng):
    low, high = STORED[name].ranges[DIRECTIONS.index(direction)]
    points = rng.uniform(low, high, (100, len(low))).astype(np.float32).astype(float)
    assert_exports_agree(STORED[name], points, direction)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("offset", "units", "options"),
    [
        ([0, 0, 0], [1, 1, 1], {"transform": "log1p"}),
        ([0, 0, 0], [1e4, 10, 1], {"transform": "asinh"}),
        ([1.7e9, 0, 300], [1e3, 1e-8, 1], {"cost": "standardized"}),
        ([0, 1e7, 0], [1e5, 1, 1e-4], {}),
        ([1e6], [1], {}),
        ([0], [1], {}),
    ],
    ids=["log1p", "asinh", "standardized", "mixed", "far", "line"],
)
def test_fitted_maps_export_with_their_bounds(offset, units, options, rng):
    x, y = rng.normal(size=(2, 1500, len(units)))
    y = y + np.sin(2 * y[:, ::-1])
    x, y = (z.clip(-1).astype(np.float32) + 1 for z in (x, y))
    x, y = (z * np.array(units, np.float32) + np.array(offset, float) for z in (x, y))
    learned = semidual.fit(x, y, steps=200, **options)
    at_bounds = 0
    for points, direction in zip((x, y), DIRECTIONS, strict=True):
        expected, moved = learned.move(points, direction), run(learned.to_onnx(direction), points)
        exact, spread = learned.to_torch(direction)(torch.tensor(points)), np.ptp(expected, axis=0)
        # Steep last steps magnify the rounding of the service's own networks, which are floats.
        rounding = np.abs((exact.numpy() - expected) / spread).max()
        assert rounding < 1e-4
        assert np.abs((moved - expected) / spread).max() < 2e-6 + 3 * rounding
        assert (moved >= offset).all()
        np.testing.assert_array_equal(moved == offset, expected == offset)
        at_bounds += (moved == offset).sum()
    assert at_bounds > 100


@pytest.mark.parametrize("name", stages.FUNCTIONS)
def test_transforms_keep_double_precision_near_zero_and_far_from_it(name):
    x = np.array([[0, 1e-20, -1e-9], [-0.9, 0.5, 40], [1e-5, 300, -0.3]])
    x = np.vstack([x, [-1e30, 1e90, -40]]) if name == "asinh" else x
    learned = map_of(stages.Elementwise(name))
    learned.ranges[:] += 1e9
    np.testing.assert_allclose(run(learned.to_onnx(), x), getattr(np, name)(x), rtol=1e-14)


def test_the_file_names_its_columns_and_is_in_single_precision_where_that_is_enough():
    session = opened(NEURAL.to_onnx("inverse"))
    about = session.get_modelmeta().custom_metadata_map
    assert (json.loads(about["columns"]), about["direction"]) == (["a", "b", "c"], "inverse")
    ends = [(e.name, e.type, e.shape) for e in session.get_inputs() + session.get_outputs()]
    assert ends == [(name, "tensor(float)", ["rows", DIM]) for name in ("points", "moved")]


def test_exports_and_moves_in_other_threads_do_not_disturb_each_other():
    content, moved = NEURAL.to_onnx(), NEURAL.move(POINTS).tobytes()
    tasks = [NEURAL.to_onnx, lambda: NEURAL.move(POINTS).tobytes()] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda task: task(), tasks)) == [content, moved] * 4


@pytest.mark.slow
def test_only_an_export_imports_onnx_and_none_imports_torchs_compiler():
    script = """
import sys, semidual.api.app
from tests.fixtures import FIRST_MAP
FIRST_MAP.to_torch()
assert "onnx" not in sys.modules
FIRST_MAP.to_onnx("forward"), FIRST_MAP.to_onnx("inverse")
assert "torch._dynamo" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_gradient_map_works_where_autograd_is_off(mode):
    x, expected = torch.tensor(POINTS, requires_grad=True), NEURAL.move(POINTS)
    with mode():
        module = NEURAL.to_torch()
        answers = [module(x), module(x + 0), copy.deepcopy(module)(x), NEURAL(x)]
        answers.append(torch.tensor(run(NEURAL.to_onnx(), POINTS)))
    for moved in answers:
        np.testing.assert_allclose(moved.numpy(), expected, atol=1e-4)
    assert torch.autograd.gradcheck(module, x[:2])


def test_a_module_is_a_copy_and_no_conversion_costs_it_precision():
    learned = map_of(stages.Scale(np.full(DIM, 2.0)), offset=1e9 + 0.5)
    x = torch.tensor(POINTS + 1e9 + 0.5)
    model = torch.nn.Sequential(learned.to_torch()).half().to(torch.float32).double()
    np.testing.assert_allclose(model(x) - 1e9 - 0.5, 2 * POINTS, atol=1e-6)
    assert all(buffer.is_meta for buffer in model.to("meta", torch.float16).buffers())
    np.testing.assert_allclose(learned(x) - 1e9 - 0.5, 2 * POINTS, atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.int64])
@pytest.mark.parametrize("shape", [(DIM,), (4, DIM), (2, 1, 5, DIM)])
def test_tensors_keep_their_dtype_and_leading_dimensions(dtype, shape):
    learned = map_of(stages.Scale(np.array([0.5, 2, -1])))
    x = torch.arange(np.prod(shape)).reshape(shape).to(dtype)
    expected = x.double() * torch.tensor([0.5, 2, -1])
    expected = expected.to(dtype) if dtype.is_floating_point else expected
    tracked = x.clone().requires_grad_(dtype.is_floating_point)
    for moved in (learned(x), learned(tracked), learned.to_torch()(x)):
        torch.testing.assert_close(moved, expected)


def test_transport_passes_gradients_through_part_of_the_way_and_of_the_table():
    learned = map_of(stages.Scale(np.array([3.0, 5, 7])))
    x = torch.tensor([[1.0, 1, 1, 1], [1, torch.nan, 1, 1]], requires_grad=True)
    moved = learned(x, t=0.5, columns=["4", "2", "1"], drop_bad_rows=True)
    moved.sum().backward()
    assert moved.tolist() == [[4, 3, 1, 2]]
    assert x.grad.tolist() == [[4, 3, 1, 2], [0, 0, 0, 0]]


def test_a_wrong_shape_or_direction_is_refused():
    with pytest.raises(InvalidInput, match=r"rows of 3 numbers.*\(3, 2\)"):
        NEURAL.to_torch()(torch.zeros(3, 2))
    for export in (NEURAL.to_torch, NEURAL.to_onnx):
        with pytest.raises(InvalidInput, match="direction"):
            export("backward")
