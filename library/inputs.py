"""What callers pass: files, frames, arrays and AnnData, as samples or as named batches."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, NotRequired, TypedDict, TypeGuard

from semidual.core.errors import InvalidInput

FilePath = str | os.PathLike[str]


class TableOptions(TypedDict):
    columns: NotRequired[Sequence[str] | None]
    header: NotRequired[bool | None]
    sheet: NotRequired[str | None]
    drop_bad_rows: NotRequired[bool]
    matrix: NotRequired[str | None]


def is_path(data: Any) -> TypeGuard[FilePath]:
    return isinstance(data, str | os.PathLike)


def two_samples(source: Any, target: Any, by: str | None, between: Any) -> list[tuple[Any, Any]]:
    """For each side of a fit, its table and the value in column `by` that picks its rows."""
    if by is None and between is None:
        if target is None:
            raise InvalidInput("Give two tables, or one table with `by` and `between`.")
        return [(source, None), (target, None)]
    if by is None or not isinstance(between, tuple | list) or len(between) != 2:
        raise InvalidInput(
            "`by` names a column, and `between` two of its values: the source's and the target's."
        )
    return [(source, between[0]), (source if target is None else target, between[1])]


def named_batches(data: Any, reference: Any) -> tuple[dict[str, Any], str | None]:
    """The tables by name, and the reference's name. A reference that is not among them comes last.

    A dict's keys are the names. In a list, a file goes by its name and a table by its position.
    """
    tables = list(data.values()) if isinstance(data, Mapping) else _listed(data)
    position = _position(tables, reference, list(data) if isinstance(data, Mapping) else [])
    names = [str(key) for key in data] if isinstance(data, Mapping) else _names(tables)
    if position is None and reference is not None:
        if is_outsider(reference, []):
            position, tables = len(tables), [*tables, reference]
            if isinstance(data, Mapping) or not is_path(reference):
                names.append(outsider_name(reference, names))
            else:
                names = _names(tables)
        elif str(reference) in names:
            position = names.index(str(reference))
        else:
            raise InvalidInput(
                f"The reference {str(reference)[:200]!r} is no file, and none of the batches: "
                f"{', '.join(names[:20])}."
            )
    if len(tables) < 2:
        raise InvalidInput(
            "A correction needs two batches. Give several tables, a `reference`, or the `batch` "
            "column of one table."
        )
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InvalidInput(f"The batch {twice[0]!r} is given twice.")
    return dict(zip(names, tables, strict=True)), None if position is None else names[position]


def is_outsider(reference: Any, names: Sequence[str]) -> bool:
    """Whether it is a table of its own, and not a batch's name."""
    if is_path(reference):
        return reference not in names and os.path.isfile(reference)
    return isinstance(reference, list) or getattr(reference, "shape", ()) != ()


def outsider_name(reference: Any, taken: Sequence[str]) -> str:
    """For a reference that is none of the batches."""
    name = Path(reference).name if is_path(reference) else "reference"
    while name in taken:
        name = f"other {name}"
    return name


def _listed(data: Any) -> list[Any]:
    return list(data) if isinstance(data, list | tuple) else [data]


def _position(tables: list[Any], reference: Any, keys: list[Any]) -> int | None:
    if reference is None:
        return None
    if isinstance(reference, str | Integral) and reference in keys:
        return keys.index(reference)
    if isinstance(reference, Integral) and not keys and 0 <= int(reference) < len(tables):
        return int(reference)
    same = (i for i, table in enumerate(tables) if table is reference or is_same(table, reference))
    return next(same, None)


def is_same(first: Any, second: Any) -> bool:
    """Whether they are paths of one file."""
    exist = all(is_path(path) and os.path.exists(path) for path in (first, second))
    return exist and os.path.samefile(first, second)


def _names(tables: list[Any]) -> list[str]:
    """Files of one name keep as much of their folders as tells them apart."""
    paths = {i: Path(os.path.abspath(table)) for i, table in enumerate(tables) if is_path(table)}
    names = [str(position) for position in range(len(tables))]
    for position, path in paths.items():
        folders = [p.parent for p in paths.values() if p.name.casefold() == path.name.casefold()]
        names[position] = path.relative_to(os.path.commonpath(folders)).as_posix()
    return names
