"""The dashboard's files. The page itself uses nothing but the public API."""

import mimetypes
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

FOLDER = Path(__file__).parents[1] / "dashboard"
MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
# Users' text is never markup here. Should it ever become so, it still could not run.
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "frame-ancestors 'none'"
)
# A browser that kept some modules from before an upgrade would mix two releases.
REVALIDATE = {"Cache-Control": "no-cache"}

router = APIRouter(include_in_schema=False)


class Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(REVALIDATE)
        return response


def install(app: FastAPI) -> None:
    # Python would otherwise believe the Windows registry, and browsers refuse a mislabelled module.
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.include_router(router)
    app.mount("/dashboard", Files(directory=FOLDER))

    async def not_found(scope: Scope, receive: Receive, send: Send) -> None:
        """A browser gets the dashboard, which says that it has no such page."""
        is_browser = "text/html" in Headers(scope=scope).get("accept", "")
        await (_page(404) if is_browser else app.router.not_found)(scope, receive, send)

    app.router.default = not_found


@router.get("/")
async def page() -> FileResponse:
    return _page(200)


@router.get("/plotly.min.js")
def plotly() -> FileResponse:
    path = str(files("plotly") / "package_data" / "plotly.min.js")
    return FileResponse(path, headers={"Cache-Control": "private, max-age=86400"})


def _page(status: int) -> FileResponse:
    headers = {"Content-Security-Policy": POLICY, **REVALIDATE}
    return FileResponse(FOLDER / "index.html", status, headers)
