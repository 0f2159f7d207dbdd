"""Pydantic's complaints about a spec, in the words that its author used."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydantic import ValidationError

from semidual.core.errors import InvalidInput

UNION_TAGS = ("Benchmark", "Datasets", "Batches", "Size", "Pair")


def field_name(location: Sequence[str | int]) -> str:
    """Pydantic's path also names the members of unions, which users never wrote."""
    return ".".join(str(part)[:50] for part in location if part not in UNION_TAGS)


@contextmanager
def as_keywords() -> Iterator[None]:
    """For the library, whose callers should not get a message about a nested document."""
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        fault = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            fault = "There is no such option"
        place = field_name(first["loc"])
        raise InvalidInput(f"{place}: {fault}." if place else f"{fault}.") from None
