"""Results on disk, by method, cell and draw, so that a peer runs once."""

import contextlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

FOLDER = Path(__file__).parent / ".cache"


def cached(key: str, compute: Callable[[], Any] | None) -> Any:
    """The stored result, computed if need be. None if it cannot be, or another process is at it."""
    FOLDER.mkdir(exist_ok=True)
    path = FOLDER / f"{key}.json"
    if compute is not None:
        with contextlib.suppress(Timeout), FileLock(path.with_suffix(".lock"), timeout=0):
            if not path.exists():
                path.write_text(json.dumps(compute()))
    return json.loads(path.read_text()) if path.exists() else None
