"""From a caller's keywords to the fields of a spec, for the client and the library alike."""

from collections.abc import Mapping
from typing import Any

from semidual.core.errors import InvalidInput
from semidual.library.inputs import TableOptions


def pop_table_options(keywords: dict[str, Any]) -> Any:
    return {key: keywords.pop(key) for key in TableOptions.__annotations__ if key in keywords}


def plain(value: Any) -> Any:
    """With NumPy's arrays and numbers, and ranges, as JSON has them."""
    match value:
        case Mapping():
            return {key: plain(each) for key, each in value.items()}
        case list() | tuple() | range():
            return list(map(plain, value))
    return value.tolist() if hasattr(value, "tolist") else value


def two_halves(truth: Any) -> dict[str, Any]:
    """By their fields in a spec."""
    if not isinstance(truth, tuple | list) or len(truth) != 2:
        raise InvalidInput("`truth` is two tables: test points, and their true images.")
    return {"points": truth[0], "mapped": truth[1]}


def check_problem(benchmark: Any, dim: int | None, source: Any, *about_samples: Any) -> None:
    """A study is on samples or on a benchmark, and takes nothing that belongs to the other."""
    if benchmark is None and (source is None or dim is not None):
        raise InvalidInput("Give two samples, or else a `benchmark` and its `dim`.")
    if benchmark is not None and any(given is not None for given in (source, *about_samples)):
        raise InvalidInput("A `benchmark` brings its own samples and truth. Leave those out.")


def solver_fields(solver: Any, solvers: Any, function: str | None = None) -> dict[str, Any]:
    """A spec's `solver` and `solvers`, from settings or estimators' names.

    A function gets the name `function`, and is refused if there is none.
    """

    def settings(entry: Any) -> Any:
        if callable(entry) and function is None:
            raise InvalidInput(
                "The service runs no code that is sent to it. Install the solver as a plug-in, or "
                "pass it to `semidual.study`."
            )
        entry = function if callable(entry) else entry
        return {"estimator": entry} if isinstance(entry, str) else entry

    if not isinstance(solvers, Mapping | None):
        raise InvalidInput("`solvers` is a dict, such as {'ours': {}, 'gaussian': 'linear'}.")
    several = solvers and {name: settings(entry) for name, entry in solvers.items()}
    return {"solver": settings(solver), "solvers": several}
