"""Large work takes turns, which bounds the memory that it holds together. Small work passes it by.

A turn is never held while a client sends or receives: bodies wait in temporary files instead.
"""

import contextlib
import io
import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO

from anyio import to_thread
from fastapi import Response
from fastapi.responses import StreamingResponse

from semidual.api.service import Service
from semidual.core.errors import TooLarge
from semidual.core.limits import Limits

LARGE_BYTES = 2**20


async def run[Result](service: Service, work: Callable[[Limits], Result], size: int = 0) -> Result:
    """Off the event loop. A small body may unpack to a large table, so it is first tried under
    tight limits, and waits for its turn if it passes them."""
    if size < LARGE_BYTES:
        with contextlib.suppress(TooLarge):
            return await to_thread.run_sync(work, service.small_limits)
    return await to_thread.run_sync(work, service.settings, limiter=service.large_requests)


def respond(
    pieces: Iterable[bytes | memoryview], media_type: str, headers: Mapping[str, str] | None = None
) -> Response:
    head, pieces = io.BytesIO(), iter(pieces)
    for piece in pieces:
        if head.tell() + len(piece) > LARGE_BYTES:
            break
        head.write(piece)
    else:
        return Response(head.getvalue(), headers=headers, media_type=media_type)

    with contextlib.ExitStack() as closing:
        file = closing.enter_context(tempfile.TemporaryFile())
        file.writelines(itertools.chain([head.getvalue(), piece], pieces))
        headers = {**(headers or {}), "Content-Length": str(file.tell())}
        closing.pop_all()
    return StreamingResponse(_chunks(file), headers=headers, media_type=media_type)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(LARGE_BYTES):
            yield chunk
