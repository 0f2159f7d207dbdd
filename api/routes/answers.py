"""A moved table as an answer: its format, and the headers that go with it."""

import re
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import quote

from fastapi import Header, Response

from semidual.api import turns
from semidual.api.uploads import Upload
from semidual.core.arrays import Array
from semidual.core.tables import formats
from semidual.core.tables.features import Features
from semidual.core.tables.media import Format
from semidual.core.tables.table import Table

Accept = Annotated[str, Header(include_in_schema=False)]


def negotiate(accept: str, upload: Upload) -> Format:
    """The format that the client likes best. Among equals, the one that it sent."""
    sent, liked = upload.format, dict[Format, float]()
    for entry in accept.split(","):
        weight = re.search(r";\s*q=([01](\.\d*)?)", entry)
        if format_ := (sent if "*/*" in entry else Format.named(entry)):
            liked.setdefault(format_, float(weight[1]) if weight else 1)
    best = max(liked, key=lambda format_: (liked[format_], format_ == sent), default=sent)
    formats.check_written_size(upload.table, best, upload.limits)
    return best


def moved_table(
    table: Table, features: Features, moved: Array, format_: Format, outside: tuple[int, list[str]]
) -> Response:
    count, columns = outside
    headers = {
        "X-Points-Outside": str(count),
        "X-Columns-Outside": listed(columns),
        "X-Sheets-Left-Out": listed(table.sheets[1:]),
        "X-Dropped-Rows": str(features.dropped_rows),
    }
    pieces = formats.write(table, features, moved, format_, outside=count, outside_columns=columns)
    return turns.respond(pieces, format_, headers)


def listed(names: Sequence[str]) -> str:
    """Users' names, as a header of modest length."""
    return ",".join(quote(name[:40], safe="") for name in names[:20])
