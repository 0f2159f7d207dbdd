"""The dashboard's files. The page itself uses nothing but the public API."""

from importlib.resources import files
from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse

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

router = APIRouter(include_in_schema=False)


@router.get("/")
async def page() -> FileResponse:
    return FileResponse(FOLDER / "index.html", headers={"Content-Security-Policy": POLICY})


@router.get("/plotly.min.js")
def plotly() -> FileResponse:
    path = str(files("plotly") / "package_data" / "plotly.min.js")
    return FileResponse(path, headers={"Cache-Control": "private, max-age=86400"})
