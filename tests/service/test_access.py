import httpx
import pytest

from tests.servers import Stack
from tests.service.conftest import STUDY

TOKEN = "correct-horse-battery"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "lab.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "http://lab.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_without_a_token_only_this_machines_own_pages_get_in(stack, headers, status):
    assert stack.get("/experiments", headers=headers).status_code == status


@pytest.mark.slow
@pytest.mark.parametrize(
    ("host", "settings"), [("0.0.0.0", {}), ("127.0.0.1", {"published_host": "0.0.0.0"})]
)
def test_it_does_not_start_in_the_open_without_a_token(tmp_path, host, settings):
    with Stack(tmp_path, **settings) as stack:
        result = stack.cli("serve", "--host", host, "--port", stack.port, timeout=60)
    assert result.returncode == 1
    assert "SEMIDUAL_TOKEN" in result.stderr


def test_a_token_guards_everything_but_health_and_limits_hold(tmp_path):
    limits = {"max_body_bytes": 2000, "max_rows": 30, "max_dim": 3, "max_queued_runs": 5}
    with Stack(tmp_path, token=TOKEN, **limits).serve(workers=0) as stack:
        paths = [*stack.get("/openapi.json").json()["paths"], "/", "/docs", "/dashboard/main.js"]
        with httpx.Client(
            base_url=stack.url, headers={"Authorization": "Bearer wrong"}
        ) as stranger:
            assert {path for path in paths if stranger.get(path).status_code != 401} == {
                "/livez",
                "/readyz",
            }
            assert stranger.get("/", auth=("anyone", TOKEN)).status_code == 200

        for body, setting in [
            ("1,2\n" * 600, "BODY_BYTES"),
            ("1,2\n" * 40, "ROWS"),
            ("1,2,3,4\n" * 9, "DIM"),
        ]:
            response = stack.post("/datasets", content=body)
            assert response.status_code == 413
            assert f"SEMIDUAL_MAX_{setting}" in response.json()["detail"]
        assert stack.post("/datasets", content=iter([b"1,2\n"] * 600)).status_code == 413

        small = STUDY | {"sample_sizes": [20, 30]}
        assert "No worker is alive" in stack.experiment(stack.submit(small))["waiting"]
        assert stack.post("/experiments", json=small).status_code == 429
        assert TOKEN not in stack.log
