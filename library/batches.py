"""A correction's batches, as several tables or as parts of one, and where their moved rows go."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Protocol

import numpy as np

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput
from semidual.core.spec.selection import Roles, all_rows, find_value, settled
from semidual.core.tables.features import Features
from semidual.core.tables.formats import check_written_size
from semidual.core.tables.groups import groups
from semidual.core.tables.media import Format
from semidual.core.tables.table import Table
from semidual.library import outputs
from semidual.library.inputs import is_outsider, is_path, named_batches, outsider_name
from semidual.library.tables import Loaded

Load = Callable[[Any], Loaded]


class Opened(NamedTuple):
    """One batch's table. `keep` takes its features' new values, and returns what `finish` needs."""

    table: Table
    roles: Roles
    keep: Callable[[Features, Array], Any]


class Batches(Protocol):
    """`files` is where batches are written, if each by itself, and `map_files` where maps are."""

    names: list[str]
    reference: str | None
    files: dict[str, Path]
    map_files: dict[str, Path]

    def open(self, name: str) -> Opened: ...

    def finish(self, kept: dict[str, Any]) -> Any:
        """All that was kept, in the shape of the input."""


class SeveralTables:
    """Each is read when its turn comes and written at once, so few are in memory together."""

    def __init__(
        self, data: Any, reference: Any, roles: Roles, load: Load, output: Path | None
    ) -> None:
        self.data, self.roles, self.load = data, roles, load
        self.tables, self.reference = named_batches(data, reference)
        self.names = list(self.tables)
        self.files: dict[str, Path] = {}
        self.map_files: dict[str, Path] = {}
        self.format: Format | None = None
        if output:
            paths = list(self.tables.values())
            _check_files(paths)
            if output.is_file() or (Format.of_file(output.name) and not output.is_dir()):
                self._plan_file(output)
            else:
                self._plan_folder(output)
            outputs.check_apart([*self.files.values(), *self.map_files.values()], paths)

    def open(self, name: str) -> Opened:
        loaded = self.load(self.tables[name])
        return Opened(loaded.table, self.roles, partial(self._keep, name, loaded))

    def finish(self, kept: dict[str, Any]) -> Any:
        """A batch that failed is None."""
        tables = [kept[name] for name in self.names]
        if isinstance(self.data, Mapping):
            return dict(zip(self.data, tables, strict=False))  # Less a reference from outside.
        return tables[: len(self.data)] if isinstance(self.data, list | tuple) else tables[0]

    def _plan_file(self, output: Path) -> None:
        name, *others = (name for name in self.names if name != self.reference)
        if others:
            raise InvalidInput(
                f"The output {output} must be a folder, since each table keeps its own file."
            )
        path = Path(self.tables[name])
        self.files, self.format = {name: output}, _format(path, output)
        self.map_files = outputs.map_files(_maps_beside(output), {name: _stem(path.name)})

    def _plan_folder(self, folder: Path) -> None:
        by_file, _ = named_batches(list(self.tables.values()), None)
        files = dict(zip(self.names, by_file, strict=True))
        self.files = {name: folder / file for name, file in files.items()}
        stems = {name: _stem(file) for name, file in files.items()}
        self.map_files = outputs.map_files(folder / "maps", stems)

    def _keep(self, name: str, loaded: Loaded, features: Features, points: Array) -> Any:
        if not self.files:
            return loaded.moved(features, points)
        if path := self.files.get(name):
            # An h5ad file gets its result under a new key, which the reference needs too.
            if points is features.points and features.kept is None and loaded.format != Format.H5AD:
                outputs.write(path, [Path(loaded.data).read_bytes()])
            else:
                loaded.write(features, points, path, self.format)
        return path or Path(loaded.data)


class OneTable:
    """Its rows start as NaN, so that those of a batch that fails cannot pass for corrected."""

    def __init__(
        self, data: Any, reference: Any, roles: Roles, load: Load, output: Path | None
    ) -> None:
        assert roles.by is not None
        self.roles, self.load, self.output = roles, load, output
        if output:
            _check_files([data])
            if output.is_dir() or (Path(data).suffix and not output.suffix):
                self.output = output = output / Path(data).name
            self.format = _format(Path(data), output)
            outputs.check_apart([output], [data, reference])

        self.loaded = load(data)
        if output and self.format:  # A format that it cannot take is refused before the work.
            check_written_size(self.loaded.table, self.format, self.loaded.limits)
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
        self.remaining = np.ones(len(self.points), bool)  # False for the rows that were dropped.

        self.files: dict[str, Path] = {}
        self.map_files: dict[str, Path] = {}
        if output:
            stems = {name: name for name in self.rows}
            self.map_files = outputs.map_files(_maps_beside(output), stems)

    def open(self, name: str) -> Opened:
        if name not in self.rows:
            table = self.load(self.outsider).table
            return Opened(table, self.roles.within(table, "by"), lambda *_: None)
        return Opened(self.table.take(self.rows[name]), self.roles, partial(self._keep, name))

    def finish(self, kept: dict[str, Any]) -> Any:
        features = replace(self.features, kept=None)
        if not self.remaining.all():
            features = replace(features, points=self.points[self.remaining], kept=self.remaining)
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
            self.remaining[rows] = features.kept
            rows = rows[features.kept]
        self.points[rows] = points


def _check_files(tables: list[Any]) -> None:
    if not all(map(is_path, tables)):
        raise InvalidInput("`output` applies only to files. Other data come back in `.data`.")


def _format(path: Path, output: Path) -> Format | None:
    zipped = output.suffix.lower() == ".gz"
    return outputs.wanted_format(path, output.with_suffix("") if zipped else output)


def _maps_beside(output: Path) -> Path:
    return output.with_name(f"{_stem(output.name)}.maps")


def _stem(name: str) -> str:
    return str(PurePath(name.removesuffix(".gz")).with_suffix(""))
