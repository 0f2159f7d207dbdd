"""Results on disk, by method, cell and draw, so that each is computed once."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

FOLDER = Path(__file__).parent / ".cache"
OURS = FOLDER / "results.json"
PEERS = Path(__file__).parent / "peers.json"  # Two core-hours of work, so it is kept in git.


def cached(key: str, compute: Callable[[], Any] | None, path: Path = OURS) -> Any:
    """The stored result, computed if need be. None if it cannot be, or another process is at it."""
    FOLDER.mkdir(exist_ok=True)
    if compute is not None:
        with contextlib.suppress(Timeout), FileLock(FOLDER / f"{key}.lock", timeout=0):
            if key not in _stored(path):
                _stored(path, {key: compute()})
    return _stored(path).get(key)


def _stored(path: Path, new: dict[str, Any] | None = None) -> dict[str, Any]:
    with FileLock(FOLDER / "results.lock"):
        results = json.loads(path.read_text()) if path.exists() else {}
        if new:
            results |= new
            lines = (f"{json.dumps(key)}: {json.dumps(results[key])}" for key in sorted(results))
            path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return results
