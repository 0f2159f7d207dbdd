"""Results on disk, by method, cell and draw, so that a peer runs once."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / ".cache"


def cached(key: str, compute: Callable[[], Any] | None) -> Any:
    """The stored result. A missing one is computed, or is None if there is no way to."""
    path = FOLDER / f"{key}.json"
    if not path.exists():
        if compute is None:
            return None
        FOLDER.mkdir(exist_ok=True)
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())
