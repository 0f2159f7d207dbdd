"""A map as something to look at: points in a plane, and a histogram for each column."""

import math

import numpy as np

from semidual.core.arrays import Array
from semidual.core.maps.map import Map
from semidual.core.measure.measure import Measure
from semidual.core.measure.strata import representatives
from semidual.core.reports import Report

POINTS = 2000
HISTOGRAM_ROWS = 20_000
TAIL = 0.005
BINS = 30


class Histogram(Report):
    """The first and the last bin reach out to the farthest values. Those between are equally wide
    on the map's own scale, which is that of its transform."""

    column: str
    edges: list[float]
    shares: dict[str, list[float]]


class Preview(Report):
    """Both `clouds` and each histogram's `shares` have `source`, `target` and `moved`."""

    axes: list[str]
    clouds: dict[str, list[list[float]]]
    histograms: list[Histogram]


def preview(map_: Map, source_rows: Measure, target_rows: Measure) -> Preview:
    source, target = (representatives(m, min(len(m), POINTS)) for m in (source_rows, target_rows))
    clouds = {"source": source, "target": target, "moved": map_.move(source)}
    names = map_.info.columns or [f"Column {j + 1}" for j in range(map_.info.dim)]

    axes, plane = names, clouds
    if map_.info.dim > 2:
        scaled = map_.units(np.vstack([source, target]))
        scaled -= (centre := scaled.mean(axis=0))
        components = np.linalg.eigh(scaled.T @ scaled)[1][:, :-3:-1]
        axes = ["Principal component 1", "Principal component 2"]
        plane = {name: (map_.units(c) - centre) @ components for name, c in clouds.items()}

    points = {name: cloud.T.tolist() for name, cloud in plane.items()}
    histograms = _histograms(map_, names, _thinned(source_rows), _thinned(target_rows))
    return Preview(axes=axes, clouds=points, histograms=histograms)


def _thinned(rows: Measure) -> Measure:
    return rows[:: math.ceil(len(rows) / HISTOGRAM_ROWS)]


def _histograms(map_: Map, names: list[str], source: Measure, target: Measure) -> list[Histogram]:
    samples = {"source": source, "target": target, "moved": source.pushed(map_.move)}
    histograms = []
    for j, edges in enumerate(_edges(map_, [sample.points for sample in samples.values()]).T):
        shares = {
            name: np.histogram(sample.points[:, j], edges, weights=sample.probabilities)[0].tolist()
            for name, sample in samples.items()
        }
        histograms.append(Histogram(column=names[j], edges=edges.tolist(), shares=shares))
    return histograms


def _edges(map_: Map, clouds: list[Array]) -> Array:
    """A column of edges for each column of the clouds."""
    levels = np.array([np.quantile(cloud, [0, TAIL, 1 - TAIL, 1], axis=0) for cloud in clouds])
    (least, low), (high, greatest) = levels[:, :2].min(axis=0), levels[:, 2:].max(axis=0)
    start, end = map_.units(np.array([low, np.where(high > low, high, low + 1)]))
    edges = np.sort(map_.units(np.linspace(start, end, BINS + 1), "inverse"), axis=0)
    edges[0], edges[-1] = np.minimum(edges[0], least), np.maximum(edges[-1], greatest)
    return edges
