"""Learns optimal transport maps, and tells you how good they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semidual.core.errors import SemidualError
    from semidual.core.maps.map import Map
    from semidual.library.client import Client
    from semidual.library.correction import Corrected, correct
    from semidual.library.findings import Study
    from semidual.library.local import fit, load
    from semidual.library.studies import study

__all__ = [
    "Client",
    "Corrected",
    "Map",
    "SemidualError",
    "Study",
    "correct",
    "fit",
    "load",
    "study",
]

_HOMES = {
    "Client": "library.client",
    "Corrected": "library.correction",
    "Map": "core.maps.map",
    "SemidualError": "core.errors",
    "Study": "library.findings",
    "correct": "library.correction",
    "fit": "library.local",
    "load": "library.local",
    "study": "library.studies",
}


def __getattr__(name: str) -> Any:
    """Import on first use, since torch takes seconds and the client does not need it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'semidual' has no attribute {name!r}")
    return getattr(import_module(f"semidual.{_HOMES[name]}"), name)
