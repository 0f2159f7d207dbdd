"""A correction's batches, as several tables or as parts of one, and where their moved rows go."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any, Protocol

import numpy as np

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput
from semidual.core.spec.selection import Roles, all_rows, find_value, settled
from semidual.core.tables.features import Features
from semidual.core.tables.groups import groups
from semidual.core.tables.media import Format
from semidual.core.tables.table import Table
from semidual.library import outputs
from semidual.library.inputs import is_outsider, is_path, named_batches, outsider_name
from semidual.library.tables import Loaded

Load = Callable[[Any], Loaded]


@dataclass(frozen=True)
class Opened:
    """One batch's table. `keep` takes its features and their new values."""

    table: Table
    roles: Roles
    keep: Callable[[Features, Array], None]


class Batches(Protocol):
    """`files` and `map_files` say where each batch and its map are written, if they are."""

    names: list[str]
    reference: str | None
    files: dict[str, Path]
    map_files: dict[str, Path]

    def open(self, name: str) -> Opened: ...

    def finish(self) -> Any:
        """All that was kept, in the shape of the input."""


class SeveralTables:
    """Each is read when its turn comes and written at once, so few are in memory together."""

    def __init__(
        self, data: Any, reference: Any, roles: Roles, load: Load, folder: Path | None
    ) -> None:
        self.data, self.roles, self.load = data, roles, load
        self.tables, self.reference = named_batches(data, reference)
        self.names = list(self.tables)
        self.kept: dict[str, Any] = {}
        self.files: dict[str, Path] = {}
        self.map_files: dict[str, Path] = {}
        if folder:
            self._plan_files(folder)

    def open(self, name: str) -> Opened:
        loaded = self.load(self.tables[name])
        return Opened(loaded.table, self.roles, partial(self._keep, name, loaded))

    def finish(self) -> Any:
        """A batch that failed is None."""
        kept = [self.kept.get(name) for name in self.names]
        if isinstance(self.data, Mapping):
            return dict(zip(self.data, kept, strict=False))  # Without a reference from outside.
        return kept[: len(self.data)] if isinstance(self.data, list | tuple) else kept[0]

    def _plan_files(self, folder: Path) -> None:
        paths = list(self.tables.values())
        _check_files(paths)
        if folder.is_file() or (Format.of_file(folder.name) and not folder.is_dir()):
            raise InvalidInput(
                f"The output {folder} must be a folder, since each table keeps its own file. "
                "For the batches of one table, name their column with `batch`."
            )
        file_names, _ = named_batches(paths, None)
        self.files = {n: folder / file for n, file in zip(self.names, file_names, strict=True)}
        stems = {n: _stem(file) for n, file in zip(self.names, file_names, strict=True)}
        self.map_files = outputs.map_files(folder / "maps", stems)
        outputs.check_apart([*self.files.values(), *self.map_files.values()], paths)
        folder.mkdir(parents=True, exist_ok=True)

    def _keep(self, name: str, loaded: Loaded, features: Features, points: Array) -> None:
        if not self.files:
            self.kept[name] = loaded.moved(features, points)
            return
        # An h5ad file gets its result under a new key, which the reference needs too.
        if points is features.points and features.kept is None and loaded.format != Format.H5AD:
            outputs.write(self.files[name], [Path(loaded.data).read_bytes()])
        else:
            loaded.write(features, points, self.files[name], None)
        self.kept[name] = self.files[name]


class OneTable:
    """Its rows start as NaN, so that those of a batch that fails cannot pass for corrected."""

    def __init__(
        self, data: Any, reference: Any, roles: Roles, load: Load, output: Path | None
    ) -> None:
        assert roles.by is not None
        self.roles, self.load, self.output = roles, load, output
        if output:
            _check_files([data])
            if output.is_dir():
                self.output = output = output / Path(data).name
            plain = output.with_suffix("") if output.suffix.lower() == ".gz" else output
            self.format = outputs.wanted_format(Path(data), plain)
            outputs.check_apart([output], [data, reference])

        self.loaded = load(data)
        self.table = settled(self.loaded.table)
        self.rows = groups(self.table, roles.by)
        self.names = list(self.rows)
        self.outsider = None
        self.reference = self._find(reference, roles.by)
        if len(self.names) < 2:
            raise InvalidInput(f"Column {roles.by!r} has one value, so there is only one batch.")
        self.loaded.limits.check("max_runs", len(self.names) - 1, f"Batches in {roles.by!r}")

        # An unreadable cell fails only its own batch, so here its row is passed over.
        lenient = replace(self.loaded.options, drop_bad_rows=True)
        features = all_rows(self.table, lenient, roles)
        self.points = np.full((len(self.table.cells), len(features.columns)), np.nan)
        self.features = replace(features, points=self.points)
        self.kept = np.ones(len(self.points), bool)

        self.files: dict[str, Path] = {}
        self.map_files: dict[str, Path] = {}
        if output:
            folder = output.with_name(f"{_stem(output.name)}.maps")
            self.map_files = outputs.map_files(folder, {name: name for name in self.rows})

    def open(self, name: str) -> Opened:
        if name not in self.rows:
            table = self.load(self.outsider).table
            return Opened(table, self.roles.within(table, "by"), lambda *_: None)
        return Opened(self.table.take(self.rows[name]), self.roles, partial(self._keep, name))

    def finish(self) -> Any:
        features = replace(self.features, kept=None)
        if not self.kept.all():
            features = replace(features, points=self.points[self.kept], kept=self.kept)
        if self.output is None:
            return self.loaded.moved(features, features.points)
        self.loaded.write(features, features.points, self.output, self.format)
        return self.output

    def _find(self, reference: Any, column: str) -> str | None:
        if reference is None:
            return None
        if not is_outsider(reference, self.names):
            return find_value(self.names, column, reference)
        self.outsider = reference
        self.names.append(outsider_name(reference, self.names))
        return self.names[-1]

    def _keep(self, name: str, features: Features, points: Array) -> None:
        rows = self.rows[name]
        if features.kept is not None:
            self.kept[rows] = features.kept
            rows = rows[features.kept]
        self.points[rows] = points


def _check_files(tables: list[Any]) -> None:
    if not all(map(is_path, tables)):
        raise InvalidInput("`output` applies only to files. Other data come back in `.data`.")


def _stem(name: str) -> str:
    return str(PurePath(name.removesuffix(".gz")).with_suffix(""))
