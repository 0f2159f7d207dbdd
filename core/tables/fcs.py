"""Tables as FCS files, 2.0 to 3.1. The cells are scaled, and compensated if there is a matrix."""

import io
import math
from dataclasses import dataclass
from typing import Any

import flowio
import numpy as np
import polars as pl

from semidual.core.arrays import Array
from semidual.core.errors import InvalidInput, SemidualError
from semidual.core.limits import Limits
from semidual.core.tables import fcs_segments as segments
from semidual.core.tables import panel, spillover
from semidual.core.tables.channels import Channel
from semidual.core.tables.features import Features
from semidual.core.tables.media import Format
from semidual.core.tables.table import Origin, Table

EXACT_IN_SINGLE = 2**24  # Single precision holds every integer up to this.


@dataclass(frozen=True)
class Recording:
    keywords: dict[str, str]
    channels: list[Channel]
    amplifiers: list[dict[str, Any]]  # flowio's reading of each channel's $PnE, $PnG and $PnR.
    events: Array  # Scaled, but not compensated.
    per_unit: Array  # What a linear channel stores for a scaled value of 1.
    needs_double: bool
    spill: spillover.Spillover


def read(data: bytes, limits: Limits) -> Table:
    recording = _open(data, limits)
    with np.errstate(all="ignore"):  # Events that are not finite are named later, by their rows.
        values = recording.spill.compensated(recording.events)
    return Table(
        pl.from_numpy(values, orient="row"),
        [channel.name for channel in recording.channels],
        set_aside=panel.set_aside(recording.channels),
        origin=Origin(Format.FCS, data, limits),
    )


@np.errstate(all="ignore")
def write(table: Table, features: Features, points: Array) -> list[bytes | memoryview]:
    """The table's file with these points. Channels keep their gains, and all become linear."""
    assert table.origin
    recording = _open(table.origin.data, table.origin.limits)
    before = recording.events[table.positions_of(features.kept)]
    compensated = recording.spill.compensated(before).copy()
    compensated[:, features.columns] = points
    stored = recording.spill.detected(compensated, before)
    stored *= recording.per_unit

    finite = np.isfinite(stored)
    highest = stored.max(axis=0, where=finite, initial=0)
    too_large = np.abs(stored).max(where=finite, initial=0) > np.finfo(np.float32).max
    dtype = np.float64 if recording.needs_double or too_large else np.float32
    changes = {"$ORIGINALITY": "DataModified"}
    for j, amplifier in enumerate(recording.amplifiers):
        changes |= _linear(j + 1, amplifier, highest[j])
    return segments.write(segments.updated(recording.keywords, changes), stored.astype(dtype))


def _linear(n: int, amplifier: dict[str, Any], highest: float) -> dict[str, str]:
    """A channel's keywords. Its range must hold its values, since some readers clip to it."""
    decades, lowest = amplifier["pne"]
    top = lowest * 10**decades if decades > 0 else amplifier["pnr"]
    return {f"$P{n}E": "0,0", f"$P{n}R": str(max(math.ceil(top), math.floor(highest) + 1))}


def _open(data: bytes, limits: Limits) -> Recording:
    try:
        with np.errstate(all="ignore"):
            return _recording(data, limits)
    except SemidualError:
        raise
    except (KeyError, ValueError, OverflowError) as error:
        cause = f"it lacks the keyword {error}" if isinstance(error, KeyError) else str(error)
        raise InvalidInput(
            f"The FCS file is damaged or truncated: {cause[:200]}. Copy or export it again."
        ) from error


def _recording(data: bytes, limits: Limits) -> Recording:
    spelt = segments.read_keywords(data)
    keywords = segments.upper(spelt)
    stored = segments.read_events(data, keywords, limits)
    numbers = range(1, stored.shape[1] + 1)
    channels = [
        Channel(keywords.get(f"$P{n}N", f"P{n}"), keywords.get(f"$P{n}S", "")) for n in numbers
    ]

    flow, timestep = _scaler(keywords, channels)
    flow.events = stored
    amplifiers = [flow.channels[n] for n in numbers]
    for n, amplifier in enumerate(amplifiers, start=1):
        decades, lowest = amplifier["pne"]
        scales = [lowest * 10**decades, amplifier["png"], amplifier["pnr"]]
        if not np.isfinite(scales).all() or (decades > 0 and amplifier["pnr"] <= 0):
            raise ValueError(f"channel {n} has no usable scale")
    per_unit = np.array([amplifier["png"] or 1 for amplifier in amplifiers], float)
    if flow.time_index is not None:
        per_unit[flow.time_index] /= timestep
    kind = keywords["$DATATYPE"].upper()
    needs_double = kind == "D" or (kind == "I" and int(stored.max()) > EXACT_IN_SINGLE)
    spill = spillover.read(keywords, [channel.detector for channel in channels])
    return Recording(spelt, channels, amplifiers, flow.as_array(), per_unit, needs_double, spill)


def _scaler(keywords: dict[str, str], channels: list[Channel]) -> tuple[Any, float]:
    """flowio's reader, given only the keywords that scale the events, and the time's step."""
    timestep = _timestep(keywords)
    scales = {"$TIMESTEP": repr(timestep)}
    for n, channel in enumerate(channels, start=1):
        scales |= {f"$P{n}N": channel.detector, f"$P{n}R": keywords[f"$P{n}R"]}
        scales |= {key: keywords[key] for key in (f"$P{n}E", f"$P{n}G") if key in keywords}
    blank = segments.write(scales, np.zeros((1, len(channels)), np.float32))
    return flowio.FlowData(io.BytesIO(b"".join(blank)), only_text=True), timestep


def _timestep(keywords: dict[str, str]) -> float:
    """Where it is unreadable, the time stays in ticks."""
    try:
        step = float(keywords.get("$TIMESTEP", 1))
    except ValueError:
        return 1.0
    return step if 0 < step < math.inf else 1.0
