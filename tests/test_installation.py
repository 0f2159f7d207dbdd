"""The project as a newcomer gets it: a clone, a wheel, a git URL, and the compose file."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.servers import Stack, clean_environment, until
from tests.service.conftest import STUDY

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree as it is now."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


def test_the_readme_and_the_tutorial_work_as_written(clone, tmp_path):
    start, calls, tests = blocks("README.md", "sh")
    assert (start.split()[:2], tests.split()[:2]) == (["make", "run"], ["make", "test"])
    with Stack(tmp_path, program="make") as stack:
        make = stack.spawn(
            "-C",
            clone,
            "run",
            f"PYTHON={sys.executable}",
            f"ARGS=--port {stack.port}",
            start_new_session=True,
        )
        until(lambda: make.poll() is not None or stack.get("/readyz").is_success, 900)
        assert make.poll() is None, stack.log
        shell = {"cwd": clone, "env": clean_environment() | {"SEMIDUAL_URL": stack.url}}

        output = run(
            "bash", "-euo", "pipefail", "-c", calls.replace(":8000", f":{stack.port}"), **shell
        )
        assert float(re.search(r'"slope":([^,]+)', output)[1]) < -0.5
        assert re.search(r'\{"points":\[\[[-\d.]+,[-\d.]+\]\]', output)

        output = run("bash", "-euc", "".join(blocks("docs/tutorial.md", "sh")), **shell)
        assert "Samples needed" in output
        assert "Only in this batch" in output  # The B cells of the third plate.
        assert (clone / "corrected/patient2.fcs").read_bytes().startswith(b"FCS")
        assert (clone / "lab_a.moved.csv").read_text().splitlines()[8].startswith("0007,")
        run(
            clone / ".venv/bin/python", "-c", "".join(blocks("docs/tutorial.md", "python")), **shell
        )

        (server,) = make.children()
        os.killpg(make.pid, signal.SIGINT)
        make.wait(30)
        assert not server.is_running()


@pytest.fixture(scope="module")
def installed(clone, tmp_path_factory):
    """The Dockerfile's own install commands, on the files that its build context holds."""
    folder = tmp_path_factory.mktemp("image")
    for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE):
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (clone / name).is_dir() else shutil.copy)(
            clone / name, folder / "source" / name
        )
    run(sys.executable, "-m", "venv", folder / "venv")
    # The tests reach only the usual index, as the GPU image does.
    index = re.search(r"TORCH_INDEX: (.*)", (ROOT / "docker-compose.gpu.yml").read_text())[1]
    environment = os.environ | {"TORCH_INDEX": index, "PATH": f"{folder}/venv/bin:{os.defpath}"}
    dependencies, source = (ROOT / "Dockerfile").read_text().split("COPY . .")
    (early := folder / "early").mkdir()  # The dependencies must install without the source.
    for name in re.search(r"COPY (.*) \./", dependencies)[1].split():
        shutil.copy(clone / name, early)
    for text, cwd in [(dependencies, early), (source, folder / "source")]:
        for command in re.findall(r"^RUN (p.*)", text, re.MULTILINE):
            run("sh", "-c", command, cwd=cwd, env=environment)
    return folder / "venv/bin"


def works(stack):
    experiment = stack.finish(stack.submit(STUDY | {"seeds": 1}))
    assert stack.get(f"/experiments/{experiment['id']}/rate").json()["slope"] < 0
    assert stack.post(
        f"/maps/{experiment['map_id']}/transport", json={"points": [[0, 0]]}
    ).is_success
    assert all(stack.get(path).is_success for path in ("/", "/dashboard/main.js", "/plotly.min.js"))


def test_the_compose_files_own_commands_and_variables(installed, postgres, tmp_path):
    text = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", (ROOT / "docker-compose.yml").read_text())
    services = yaml.safe_load(text)["services"]
    assert {name: s["ports"] for name, s in services.items() if "ports" in s} == {
        "api": ["127.0.0.1:8000:8000"]
    }
    with Stack(tmp_path, postgres, program=installed / "semidual") as stack:
        variables = {key: value or "" for key, value in services["api"]["environment"].items()}
        assert {"SEMIDUAL_DATABASE_URL", "SEMIDUAL_BROKER_URL", "PGPASSWORD"} < set(variables)
        assert services["worker"]["env_file"] == [{"path": ".env", "required": False}]
        stack.environment = variables | stack.environment
        stack.spawn(*shlex.split(services["api"]["command"].replace("8000", str(stack.port)))[1:])
        _, python, *check = (
            part.replace("8000", str(stack.port)) for part in services["api"]["healthcheck"]["test"]
        )
        until(
            lambda: (
                subprocess.run([installed / python, *check], capture_output=True).returncode == 0
            )
        )
        command, (_, python, *check) = (
            services["worker"]["command"],
            services["worker"]["healthcheck"]["test"],
        )
        check = [installed / python, *(part.replace("/tmp/", f"{tmp_path}/") for part in check)]
        assert subprocess.run(check, capture_output=True).returncode == 1
        stack.spawn(*shlex.split(command.replace("/tmp/", f"{tmp_path}/"))[1:])
        works(stack)
        run(*check)


def test_every_package_is_pinned(installed):
    def names(text):
        return set(re.findall(r"^([\w.-]+)==", text.lower().replace("_", "-"), re.MULTILINE))

    pinned = names((ROOT / "constraints.txt").read_text())
    assert names(run(installed / "pip", "freeze")) <= pinned
    assert {"nvidia-cublas", "triton", "colorama"} < pinned  # Other platforms need these.


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout(installed, clone, tmp_path, source):
    target = f"git+file://{clone}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", clone)
        (target,) = (tmp_path / "dist").glob("*.whl")
    run(installed / "pip", "install", "--force-reinstall", "--no-deps", target)
    for name in ("core", "api", "worker"):  # A user's own modules must not get in the way.
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    with Stack(tmp_path, program=installed / "semidual") as stack:
        works(stack.serve())
