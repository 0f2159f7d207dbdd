"""The bytes of an FCS file: a HEADER of offsets, a TEXT of keywords, and the events' DATA.

flowio interprets the keywords, but cannot carry them: it drops every `$`, loses its place after an
empty value, unpacks integers one at a time and writes only single precision. So that is done here.
A ValueError or KeyError from this module means a damaged file.
"""

import re
from collections.abc import Mapping

import numpy as np

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput, UnsupportedFormat
from semidual.core.limits import Limits

VERSIONS = (b"FCS2.0", b"FCS3.0", b"FCS3.1")
HEADER_BYTES, TEXT_AT, DATA_AT = 58, 10, 26
LARGEST_OFFSET = 99_999_999  # The HEADER has eight digits for each.
MOST_TEXT_BYTES = 2**24
TYPES = {("I", bits): f"u{bits // 8}" for bits in (8, 16, 32, 64)} | {
    ("F", 32): "f4",
    ("D", 64): "f8",
}
EXPORT = "Export it as FCS 3.1."


def read_keywords(data: bytes) -> dict[str, str]:
    """Those of the TEXT and the supplemental TEXT, as they are spelt."""
    if not data.startswith(VERSIONS):
        raise UnsupportedFormat(f"The file is not FCS 2.0, 3.0 or 3.1. {EXPORT}")
    keywords = _pairs(data, *_offsets(data, TEXT_AT))
    first, last = (int(upper(keywords).get(key, 0)) for key in ("$BEGINSTEXT", "$ENDSTEXT"))
    # Some instruments keep other things there, which do not start with the delimiter.
    if 0 < first < last and data[first : first + 1] == data[_offsets(data, TEXT_AT)[0] :][:1]:
        known = upper(keywords)
        keywords |= {k: v for k, v in _pairs(data, first, last).items() if k.upper() not in known}
    return keywords


def upper(keywords: Mapping[str, str]) -> dict[str, str]:
    """For looking up, since a keyword's case means nothing."""
    return {key.upper(): value.strip() for key, value in keywords.items() if value.strip()}


def read_events(data: bytes, keywords: Mapping[str, str], limits: Limits) -> Array:
    """The values as they are stored, with one row for each event."""
    if keywords.get("$MODE", "L").upper() != "L":
        raise UnsupportedFormat("The FCS file holds histograms. Export its events, in list mode.")
    if int(keywords.get("$NEXTDATA", 0)):
        raise UnsupportedFormat("The FCS file holds several data sets. Export each on its own.")
    width = int(keywords["$PAR"])
    if width < 1:
        raise ValueError("it has no channels")
    event = np.dtype([(str(n), _type(keywords, n)) for n in range(1, width + 1)])
    start, count = _locate(data, keywords, event.itemsize)
    limits.check_shape(count, width, "the FCS file")
    stored = np.frombuffer(data, event, count, start)
    values = np.empty((count, width), order="F")
    for j in range(width):
        column = stored[str(j + 1)]
        if column.dtype.kind == "u":  # The bits above the range are not part of the value.
            bits = (int(float(keywords[f"$P{j + 1}R"])) - 1).bit_length()
            column = column & (2 ** min(bits, 8 * column.itemsize) - 1)
        values[:, j] = column
    return values


def write(keywords: Mapping[str, str], events: np.ndarray) -> list[bytes | memoryview]:
    """An FCS 3.1 file of floats or doubles. The keywords that describe its layout are set here."""
    events = np.ascontiguousarray(events, events.dtype.newbyteorder("<"))
    layout = {
        "$BYTEORD": "1,2,3,4",
        "$DATATYPE": "F" if events.itemsize == 4 else "D",
        "$MODE": "L",
        "$PAR": str(events.shape[1]),
        "$TOT": str(len(events)),
        **{f"$P{j + 1}B": str(8 * events.itemsize) for j in range(events.shape[1])},
        **dict.fromkeys(
            ["$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT", "$NEXTDATA"], "0"
        ),
    }

    def text(first: int, last: int) -> bytes:
        """Its length does not depend on the offsets, which are padded."""
        offsets = {"$BEGINDATA": f"{first:012}", "$ENDDATA": f"{last:012}"}
        return _text(updated(keywords, layout | offsets))

    first = HEADER_BYTES + len(text(0, 0))
    last = first + events.nbytes - 1
    in_header = (first, last) if last <= LARGEST_OFFSET else (0, 0)
    header = "FCS3.1    " + "".join(f"{n:8}" for n in (HEADER_BYTES, first - 1, *in_header, 0, 0))
    no_checksum = b"0" * 8
    return [header.encode() + text(first, last), events.reshape(-1).data.cast("B"), no_checksum]


def updated(keywords: Mapping[str, str], changes: Mapping[str, str]) -> dict[str, str]:
    """With `changes`, whose keys are in upper case, in place of the same keywords in any case."""
    return {**changes, **{k: v for k, v in keywords.items() if k.upper() not in changes}}


def _offsets(data: bytes, at: int) -> tuple[int, int]:
    """A segment's first and last byte, by the HEADER."""
    if len(data) < HEADER_BYTES:
        raise ValueError("it ends within its header")
    return int(data[at : at + 8].strip() or 0), int(data[at + 8 : at + 16].strip() or 0)


def _pairs(data: bytes, first: int, last: int) -> dict[str, str]:
    """The first byte is the delimiter. Within a value, it is doubled."""
    if not HEADER_BYTES <= first < last < min(len(data), first + MOST_TEXT_BYTES):
        raise ValueError("its keywords are cut short, or not where its header says")
    try:
        text = data[first : last + 1].decode()
    except UnicodeDecodeError:
        text = data[first : last + 1].decode("latin-1")
    d = re.escape(mark := text[0])
    pairs = re.findall(f"{d}([^{d}]++){d}((?:[^{d}]++|{d}{d})*+)", text)
    return {key.strip(): value.replace(2 * mark, mark) for key, value in pairs if key.strip()}


def _text(keywords: Mapping[str, str]) -> bytes:
    """The delimiter is one that needs no escaping, which readers often get wrong."""
    words = [word or " " for pair in keywords.items() for word in pair]  # None may be empty.
    used = set("".join(words))
    mark = next((c for c in "|/\f!~\x1e" if c not in used), "\x1f")
    return (mark + "".join(word.replace(mark, 2 * mark) + mark for word in words)).encode()


def _type(keywords: Mapping[str, str], n: int) -> str:
    kind, bits = keywords["$DATATYPE"].upper(), keywords[f"$P{n}B"]
    if kind == "A" or (kind, int(bits)) not in TYPES:
        raise UnsupportedFormat(
            f"The FCS file stores channel {n} as type {kind[:9]} of {bits[:9]} bits. {EXPORT}"
        )
    order = [int(place) for place in keywords["$BYTEORD"].split(",")]
    if order not in (sorted(order), sorted(order, reverse=True)):
        raise UnsupportedFormat(f"The FCS file has a mixed byte order. {EXPORT}")
    return ("<" if order[0] == 1 else ">") + TYPES[kind, int(bits)]


def _locate(data: bytes, keywords: Mapping[str, str], event_bytes: int) -> tuple[int, int]:
    """Where the events start, and their number.

    The HEADER and the TEXT both give offsets, and either may be wrong. Those count that agree with
    $TOT, allowing for an end that is off by a byte, or padded by less than an event.
    """
    in_text = int(keywords.get("$BEGINDATA", 0)), int(keywords.get("$ENDDATA", 0))
    fitting = []
    for first, last in (in_text, _offsets(data, DATA_AT)):
        size = last - first + 1
        count = int(keywords.get("$TOT", size // event_bytes))  # FCS 2.0 need not say.
        spare = size - count * event_bytes
        if first >= HEADER_BYTES and count > 0 and -1 <= spare < max(event_bytes, 2):
            fitting.append((abs(spare), first, count))
    if not fitting and count == 0:
        raise InvalidInput("The FCS file has no events. Check the gate that it was exported from.")
    if not fitting:
        raise ValueError(f"its data segment does not hold the {count:,} events that it declares")
    _, first, count = min(fitting)
    if first + count * event_bytes > len(data):
        whole = max(len(data) - first, 0) // event_bytes
        raise ValueError(f"it ends after {whole:,} of its {count:,} events")
    return first, count
