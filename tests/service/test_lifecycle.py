import pytest

from tests.servers import is_gone
from tests.service.conftest import STUDY


@pytest.mark.slow
def test_ctrl_c_stops_everything_and_a_restart_gives_the_same_answers(own_stack):
    stack = own_stack.serve(workers=2)
    experiment = stack.finish(stack.submit(STUDY | {"seeds": 1}))

    def answers():
        moved = stack.post(f"/maps/{experiment['map_id']}/transport", json={"points": [[0.1, 0.2]]})
        return moved.json()["points"], stack.get(f"/experiments/{experiment['id']}/rate").json()

    before, workers = answers(), stack.api.children()
    assert stack.stop() == 0
    assert [is_gone(worker) for worker in workers] == [True, True]
    assert "Traceback" not in stack.log
    stack.serve(workers=0)
    assert answers() == before
