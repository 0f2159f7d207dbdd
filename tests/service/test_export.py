from functools import partial

import numpy as np
import pytest
import torch

import semidual
from tests.fixtures import FIRST_MAP
from tests.maps.test_export import run
from tests.servers import Stack


@pytest.mark.slow
@pytest.mark.parametrize("direction", ["forward", "inverse"])
def test_the_onnx_file_moves_rows_as_the_service_does(stack, fitted, direction, rng):
    route, query = f"/maps/{fitted['map_id']}", {"direction": direction}
    points = rng.normal(size=(300, 2)).astype(np.float32)
    served = stack.post(f"{route}/transport", json={"points": points.tolist()}, params=query)
    response = stack.get(f"{route}/export", params=query | {"format": "onnx"})
    assert response.headers["Content-Disposition"].endswith(f'-{direction}.onnx"')
    np.testing.assert_allclose(run(response.content, points), served.json()["points"], atol=2e-5)


@pytest.mark.slow
def test_an_unknown_format_or_map_is_refused(stack, fitted):
    assert stack.get(f"/maps/{fitted['map_id']}/export?format=pickle").status_code == 422
    assert stack.get("/maps/none/export?format=onnx").status_code == 404


@pytest.mark.slow
def test_the_client_and_the_command_line_export_onnx(stack, fitted, rng):
    id_, points = fitted["map_id"], rng.normal(size=(30, 2)).astype(np.float32)
    stack.cli("export", id_, "--format", "onnx", "--direction", "inverse", check=True)
    with semidual.Client(stack.url) as client:
        client.export(id_, stack.folder / "map.onnx")
        for name, direction in [(f"{id_}-inverse.onnx", "inverse"), ("map.onnx", "forward")]:
            moved = run((stack.folder / name).read_bytes(), points)
            np.testing.assert_allclose(moved, client.transport(id_, points, direction), atol=2e-5)


@pytest.mark.slow
def test_the_client_loads_a_map_whose_module_moves_rows_as_the_service_does(stack, fitted, rng):
    id_, points = fitted["map_id"], rng.normal(size=(30, 2))
    with semidual.Client(stack.url) as client:
        moved = client.load(id_).to_torch("inverse")(torch.tensor(points))
        np.testing.assert_allclose(moved, client.transport(id_, points, "inverse"), atol=2e-5)


@pytest.mark.slow
def test_the_command_line_turns_a_maps_file_into_onnx_with_no_service(tmp_path, rng):
    FIRST_MAP.save(tmp_path / "old.safetensors")
    points = rng.normal(size=(30, 2)).astype(np.float32)
    with Stack(tmp_path) as unstarted:
        export = partial(unstarted.cli, "export", "old.safetensors")
        export("--format", "onnx", "--direction", "inverse", check=True)
        assert "add --format onnx" in export().stderr
        assert "to_torch()" in export("-o", "map.pt").stderr
        assert "would overwrite" in export("--format", "onnx", "-o", "old.safetensors").stderr
    moved = run((tmp_path / "old-inverse.onnx").read_bytes(), points)
    np.testing.assert_allclose(moved, FIRST_MAP.inverse(points), atol=2e-5)
