import json

import numpy as np
import pytest
import safetensors.numpy
import torch

import semidual
from semidual.core.errors import InvalidInput
from semidual.core.maps.map import Map
from semidual.core.maps.stages import Chain, Shift, Undo
from tests.fixtures import FIXTURES
from tests.maps.examples import DIM, EXAMPLES, map_of


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def test_a_stored_map_gives_its_old_answers_also_when_saved_again(folder, tmp_path):
    expected = json.loads((folder / "expected.json").read_text())
    data = (folder / "map.safetensors").read_bytes()
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    semidual.load(folder / "map.safetensors").save(tmp_path / "map")
    for path in (folder / "map.safetensors", tmp_path / "map"):
        learned = semidual.load(path)
        np.testing.assert_allclose(learned(expected["points"]), expected["moved"], rtol=1e-4)
        if "back" in expected:
            np.testing.assert_allclose(
                learned.inverse(expected["points"]), expected["back"], atol=1e-4
            )
        training = json.loads(learned.info.model_dump_json())["training"]
        assert training == json.loads(header["__metadata__"]["info"])["training"]


def test_a_damaged_or_newer_map_is_refused(tmp_path):
    data = (FIXTURES / "format-1" / "map.safetensors").read_bytes()
    newer = data.replace(b'"format_version":"1"', b'"format_version":"9"')
    for content, message in [(data[:-9], "not a whole"), (newer, "Upgrade")]:
        (tmp_path / "map").write_bytes(content)
        with pytest.raises(InvalidInput, match=message):
            semidual.load(tmp_path / "map")


def test_equal_arrays_are_stored_once_and_only_they():
    (step,) = EXAMPLES["Local"]
    zeros = [Shift(np.zeros(DIM)), Shift(np.zeros((1, DIM)))]
    once, twice = (map_of(Chain(c)) for c in ([step, *zeros], [step, Undo(step, 2), *zeros]))
    again = Map.from_bytes(twice.to_bytes())
    assert len({len(safetensors.numpy.load(m.to_bytes())) for m in (once, twice, again)}) == 1
    torch.testing.assert_close(*(m.stages.forward.state_dict() for m in (again, twice)))
