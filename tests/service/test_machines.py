"""Odd folders, foreign settings, and GPUs that do not work."""

import subprocess
import sys

import pytest
import torch

from tests.servers import Stack, free_port, until
from tests.service.test_faults import SMALL

pytestmark = pytest.mark.slow

# This torch has no CUDA, so a GPU that it counts is really one that it cannot use.
COUNTS_GPUS = "import torch; torch.cuda.device_count = lambda: 2"
BREAKS_AFTER_A_RUN = """
from semidual.worker import app, execution
def crash(*_):
    app.fault = lambda device: "cuda:0 cannot be used: an illegal memory access"
    raise RuntimeError("CUDA error: an illegal memory access")
execution._compute = crash
"""


def worker(stack, prelude):
    stack.program = sys.executable
    return stack.spawn("-c", f"{prelude}\nfrom semidual.cli.main import main; main()", "worker")


def test_a_folder_with_odd_characters_and_another_projects_celery_settings(tmp_path):
    folder = tmp_path / "a%20b? c#d;e"
    with Stack(tmp_path, data_dir=folder) as stack:
        stack.environment["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{free_port()}/0"
        stack.environment["PYTHONIOENCODING"] = "cp1252"
        stack.serve().finish(stack.submit(SMALL | {"name": "a → b"}))
        assert "a \\u2192 b" in stack.cli("list", check=True).stdout.replace("\n", " ")
    assert {path.name for path in tmp_path.iterdir()} == {"log", folder.name}
    assert {path.name for path in folder.glob("*.db")} == {"semidual.db", "broker.db"}


@pytest.mark.skipif("+cpu" not in torch.__version__, reason="needs torch without CUDA")
def test_workers_take_gpus_in_turn_and_fall_back_from_those_that_do_not_work(tmp_path):
    with Stack(tmp_path).serve(workers=0) as stack:
        stack.environment["HOME"] = str(tmp_path)
        worker(stack, COUNTS_GPUS), worker(stack, COUNTS_GPUS)
        until(lambda: stack.get("/readyz").json()["workers"] == 2)
        devices = [
            device.split(" cannot be used")[0] for device in stack.get("/readyz").json()["devices"]
        ]
        assert devices == ["cpu, since cuda:0", "cpu, since cuda:1"]
        stack.finish(stack.submit(SMALL))


def test_after_a_fatal_device_error_the_worker_exits_and_spares_the_other_runs(tmp_path):
    with Stack(tmp_path).serve(workers=0) as stack:
        id_ = stack.submit(SMALL | {"seeds": 3})
        assert worker(stack, BREAKS_AFTER_A_RUN).wait(60) == 1
        assert [(r["status"], r["attempts"]) for r in stack.runs(id_)] == [
            ("queued", n) for n in (1, 0, 0)
        ]


def test_the_dashboards_scripts_keep_their_type_whatever_the_system_says(tmp_path):
    prelude = "import mimetypes; mimetypes.add_type('text/plain', '.js')"
    with Stack(tmp_path, program=sys.executable) as stack:
        code = f"{prelude}\nfrom semidual.cli.main import main; main()"
        stack.spawn("-c", code, "serve", "--port", str(stack.port), "--workers", "0")
        for path in ("/dashboard/main.js", "/plotly.min.js"):
            assert "javascript" in until(lambda path=path: stack.get(path)).headers["content-type"]


def test_serve_refuses_a_device_that_is_not_there(tmp_path):
    with Stack(tmp_path) as stack:
        result = stack.cli("serve", "--device", "cuda:99", "--port", stack.port, timeout=60)
    assert "There is no device 'cuda:99'" in result.stderr


def test_a_read_only_folder_is_refused_at_the_start(tmp_path, small_disk):
    with Stack(tmp_path).serve(workers=0) as stack:
        stack.stop()
        subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
        result = stack.cli("serve", "--port", stack.port, timeout=60)
    assert (result.returncode, "cannot be opened for writing" in result.stderr) == (1, True)
