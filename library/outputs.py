"""Where results go, in which format, and how they get there whole."""

import os
import re
import uuid
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Literal

from semidual.core.errors import InvalidInput
from semidual.core.tables.media import Format
from semidual.library.inputs import FilePath, is_same

Pieces = Iterable[bytes | memoryview]
ExportFormat = Literal["safetensors", "onnx"]

MOST_NAME_BYTES = 200


def wanted_format(path: Path, output: Path) -> Format | None:
    """None stands for the input's own format, as a name such as `.txt` does where it can."""
    suffix, sent = output.suffix.lower(), Format.of_file(path.name)
    if suffix != ".gz":
        if format_ := Format.of_file(output.name):
            return format_
        own = PurePath(path.name.lower().removesuffix(".gz")).suffix
        if suffix in ("", own) or (suffix == ".txt" and sent in (Format.CSV, Format.TSV)):
            return None
    known = ", ".join(f".{name.lower()}" for name in Format.__members__)
    raise InvalidInput(
        f"No {suffix} file can be written. End the output's name with one of {known}."
    )


def export_format(output: FilePath, asked: ExportFormat | None) -> ExportFormat:
    """Unless one is asked for, a name that ends in .onnx gets ONNX."""
    suffix = Path(output).suffix.lower()
    if suffix in (".pt", ".pth"):
        raise InvalidInput(
            f"No {suffix} file can be written. For a torch module, export a .safetensors file, "
            "and call `semidual.load(path).to_torch()`."
        )
    return asked or ("onnx" if suffix == ".onnx" else "safetensors")


def check_apart(outputs: Iterable[Path], inputs: list[FilePath]) -> None:
    for output in outputs:
        if output.exists() and any(is_same(output, path) for path in inputs):
            raise InvalidInput(f"The output would overwrite the input {output}. Choose another.")


def map_files(folder: Path, stems: dict[str, str]) -> dict[str, Path]:
    """A file in the folder for each batch, whatever its name holds."""
    files, taken = {}, set()
    for name, stem in stems.items():
        safe = re.sub(r"[^\w.+-]", "_", stem).lstrip(".-")
        unique = safe = safe.encode()[:MOST_NAME_BYTES].decode(errors="ignore") or "batch"
        count = 1
        while unique.casefold() in taken:
            unique = f"{safe}-{(count := count + 1)}"
        taken.add(unique.casefold())
        files[name] = folder / f"{unique}.safetensors"
    return files


def write(path: Path, pieces: Pieces) -> None:
    """The file appears whole, or stays as it was."""
    if path.exists() and not path.is_file():  # Such as a pipe, which must not be replaced.
        with path.open("wb") as file:
            return file.writelines(pieces)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.writelines(pieces)
        return os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def zipped(pieces: Pieces) -> Iterator[bytes]:
    packer = zlib.compressobj(1, wbits=16 + zlib.MAX_WBITS)  # With gzip's header.
    yield from map(packer.compress, pieces)
    yield packer.flush()
