"""Tries an HDF5 file in a process of its own, since a damaged one can crash or hang the library.

It runs as a script that needs only h5py, takes the file on its input, and prints the bytes in the
file's text. No shape declares those, as many cells can share one long string.
"""

import io
import sys
from typing import Any

import h5py

READ = ("obs", "var", "obsm")  # The parts whose text may be unpacked later.
BLOCK = 1024


def text_bytes(file: Any, most: int) -> int:
    """Touches every object and attribute, follows no link, and stops counting past `most`."""
    names: list[str] = []
    file.visit(names.append)
    total = 0
    for name in ["/", *names]:
        element = file[name]
        dict(element.attrs)
        if not isinstance(element, h5py.Dataset) or element.is_virtual or element.external:
            continue
        element.id.get_storage_size()  # Walks the index of its chunks.
        if name.partition("/")[0] in READ and h5py.check_vlen_dtype(element.dtype) and element.ndim:
            for start in range(0, len(element), BLOCK):
                block = element[start : start + BLOCK]
                total += int(block.nbytes) + sum(map(len, block.flat))
                if total > most:
                    return total
    return total


if __name__ == "__main__":
    with h5py.File(io.BytesIO(sys.stdin.buffer.read()), "r") as file:
        print(text_bytes(file, int(sys.argv[1])))
