"""Failures that a user can act on. Each message names the cause and the remedy."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager


class SemidualError(Exception):
    """The base of every failure that is meant to be shown to a user."""


class InvalidInput(SemidualError, ValueError):
    """A spec, table or map file that cannot be used as it is."""


class TooLarge(InvalidInput):
    """Input past a stated limit."""


class UnsupportedFormat(InvalidInput):
    """A file type that is not read or written."""


class NotFound(SemidualError):
    """An id that names nothing."""


class Conflict(SemidualError):
    """A request that the current state rules out."""


class QueueFull(SemidualError):
    """More waiting runs than the service accepts."""


class Unavailable(SemidualError):
    """Something that the service needs cannot be reached."""


class MissingData(SemidualError):
    """Published files that are not on this machine, and cannot be fetched."""


class Diverged(SemidualError):
    """Training produced no usable map."""


class PluginFailed(SemidualError):
    """Someone else's solver or pair is not installed, crashed, or gave no usable points."""


class OutsideWarning(UserWarning):
    """Some points lie where the map only extrapolates."""


class LeftOutWarning(UserWarning):
    """Some of a table's columns are no features."""


class FailedBatchWarning(UserWarning):
    """One batch of a correction failed, and the others went on."""


class FailedRunWarning(UserWarning):
    """Some runs of a study failed, and the others went on."""


@contextmanager
def naming(table: str) -> Iterator[None]:
    """Says which of several tables a refusal is about."""
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"{table}: {error}") from error


def describe_left_out(reasons: Mapping[str, str]) -> str:
    return ", ".join(f"{name} ({reason})" for name, reason in reasons.items())


def warn_left_out(reasons: Mapping[str, str]) -> None:
    if reasons:
        message = f"Left out: {describe_left_out(reasons)}. To choose otherwise, pass `columns`."
        warnings.warn(message, LeftOutWarning, stacklevel=4)


def warn_failed(reasons: Mapping[str, str]) -> None:
    for name, reason in reasons.items():
        message = f"Batch {name!r} was not corrected. {reason}"
        warnings.warn(message, FailedBatchWarning, stacklevel=3)


def describe_outside(count: int, columns: Sequence[str]) -> str:
    names = ", ".join(map(repr, columns[:10])) + (", …" if len(columns) > 10 else "")
    where = f"column{'s' if len(columns) > 1 else ''} {names}"
    return f"{count:,} of the points lie far outside the training data, in {where}."


def warn_outside(count: int, columns: Sequence[str]) -> None:
    if count:
        warnings.warn(describe_outside(count, columns), OutsideWarning, stacklevel=3)
