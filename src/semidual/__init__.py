"""Learns optimal transport maps, and tells you how good they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semidual.cli.client import Client
    from semidual.cli.notebook import fit, load
    from semidual.core.errors import SemidualError
    from semidual.core.maps import Map

__all__ = ["Client", "Map", "SemidualError", "fit", "load"]

_HOMES = {
    "Client": "cli.client",
    "Map": "core.maps",
    "SemidualError": "core.errors",
    "fit": "cli.notebook",
    "load": "cli.notebook",
}


def __getattr__(name: str) -> Any:
    """Import on first use, since torch takes seconds and the client does not need it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'semidual' has no attribute {name!r}")
    return getattr(import_module(f"semidual.{_HOMES[name]}"), name)
