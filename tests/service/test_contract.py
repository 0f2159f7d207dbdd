"""The OpenAPI document against the running service."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.conftest import STUDY

pytestmark = pytest.mark.slow


def test_schemathesis_finds_no_server_error(own_stack):
    stack = own_stack.serve()
    stack.finish(stack.submit(STUDY | {"seeds": 1}))
    stack.stop()
    stack.serve(workers=0)  # Training whatever was generated would only slow the answers.
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{stack.url}/openapi.json"]
    options = ["--checks", "not_a_server_error", "--max-examples", "25", "--seed", "1"]
    options += ["--request-timeout", "120"]
    # An event stream stays open for as long as its experiment runs.
    options += ["--exclude-path-regex", "/events$", "--phases", "examples,coverage,fuzzing"]
    result = subprocess.run(command + options, cwd=stack.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]


def test_the_documented_examples_are_accepted(stack):
    paths = stack.get("/openapi.json").json()["paths"]
    for example in paths["/experiments"]["post"]["requestBody"]["content"]["application/json"][
        "examples"
    ].values():
        stack.delete(f"/experiments/{stack.submit(example['value'])}")
    table = paths["/datasets"]["post"]["requestBody"]["content"]
    assert stack.post("/datasets", json=table["application/json"]["example"]).json()["rows"] == 20
    assert stack.post("/datasets", content=table["text/csv"]["example"]).json()["columns"] == [
        "x",
        "y",
    ]
