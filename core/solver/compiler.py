"""Compiles a step to machine code, once for each shape, and keeps it on disk.

The compiled step gives the plain one's results up to rounding. Rounding steers a run, so a step
that is missing from the cache is waited for, and never stood in for.
"""

import atexit
import hashlib
import logging
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from torch import Tensor
from torch.utils._pytree import tree_leaves

from semidual.core.solver.game import Arguments, State, Step

POLL_SECONDS = 0.2

log = logging.getLogger(__name__)
_failed: set[Path] = set()  # This process does not try them again.


def can_compile(device: torch.device) -> bool:
    compiler = shutil.which(os.environ.get("CXX", "g++"))
    return device.type == "cpu" and sys.platform == "linux" and compiler is not None


def compiling(step: Step, example: Arguments) -> Generator[None]:
    """Puts the step in the cache. It yields again and again for as long as that takes."""
    package = _package(step, example)
    if package in _failed or _is_whole(package):
        return
    try:
        yield from _fill(package, pickle.dumps((step, example)))
    except (OSError, subprocess.SubprocessError) as error:
        _give_up(package, error)


def compiled(step: Step, example: Arguments) -> Step:
    """What `compiling` made of the step or, if that failed, the step itself."""
    package = _package(step, example)
    if package in _failed:
        return step
    try:
        program = torch._C._aoti.AOTIModelPackageLoader(str(package), "model", True, 1, -1)
    except RuntimeError as error:
        _give_up(package, error)
        return step

    def run(state: State, batches: Sequence[Tensor], rate: Tensor) -> tuple[State, Tensor]:
        leaves = [leaf.contiguous() for leaf in (*state.leaves(), *batches, rate)]
        *results, loss = program.run(leaves)
        return state.with_leaves(results), loss

    return run


def _give_up(package: Path, error: Exception) -> None:
    _failed.add(package)
    log.warning("Training will be slower, since its step could not be compiled: %s", error)


def _package(step: Step, example: Arguments) -> Path:
    return _folder() / f"{_key(step, example)}.pt2"


def _key(step: Step, example: Arguments) -> str:
    """It covers all that the machine code depends on."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    shapes = [leaf.shape for leaf in tree_leaves(example)]
    parts = step, shapes, sources, torch.__version__, _instruction_sets()
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _instruction_sets() -> list[str]:
    """Machines of several kinds may share a home folder."""
    return sorted(name for name, has in torch.cpu.get_capabilities().items() if has is True)


@cache
def _folder() -> Path:
    """Beside torch's own cache or, where that cannot be written, for this process alone."""
    folder = Path(torch.hub.get_dir()).with_name("semidual")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _is_whole(package: Path) -> bool:
    """Damaged machine code would crash the process, so every checksum is read first."""
    try:
        with zipfile.ZipFile(package) as archive:
            return archive.testzip() is None
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return False


def _fill(package: Path, order: bytes) -> Generator[None]:
    """Of several workers that need one step, the first builds it and the others wait."""
    lock = FileLock(package.with_suffix(".lock"))
    while not lock.is_locked:
        yield
        with suppress(Timeout):
            lock.acquire(POLL_SECONDS)
    try:
        if not _is_whole(package):
            yield from _build(package, order)
    finally:
        lock.release()


def _build(package: Path, order: bytes) -> Generator[None]:
    """In another process, which can be stopped, and takes the compiler's memory with it."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        (scratch / "step.pickle").write_bytes(order)
        command = [sys.executable, "-P", "-m", "semidual.core.solver.build", name]
        environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": name}
        with (
            (scratch / "log").open("w") as output,
            subprocess.Popen(command, env=environment, stdout=output, stderr=output) as process,
        ):
            try:
                while process.poll() is None:
                    yield
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(POLL_SECONDS)
            finally:
                process.kill()
        if process.returncode:
            raise subprocess.SubprocessError((scratch / "log").read_text(errors="replace")[-500:])
        Path(shutil.copy(scratch / "step.pt2", package.with_suffix(".part"))).replace(package)
