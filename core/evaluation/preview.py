"""A map as something to look at: points in a plane, and a histogram for each column."""

import numpy as np

from semidual.core.maps.map import Map
from semidual.core.measure.measure import Measure
from semidual.core.measure.strata import representatives
from semidual.core.reports import Report

POINTS = 2000
MOST_HISTOGRAMS = 48
BINS = 30


class Histogram(Report):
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
    pooled = np.vstack([source, target])

    axes, plane = names, clouds
    if map_.info.dim > 2:
        scaled = map_.units(pooled)
        scaled -= (centre := scaled.mean(axis=0))
        components = np.linalg.eigh(scaled.T @ scaled)[1][:, :-3:-1]
        axes = ["Principal component 1", "Principal component 2"]
        plane = {name: (map_.units(c) - centre) @ components for name, c in clouds.items()}

    histograms = []
    for j, column in enumerate(names[:MOST_HISTOGRAMS]):
        low, high = np.quantile(pooled[:, j], [0.005, 0.995])
        edges = np.linspace(low, high if high > low else low + 1, BINS + 1)
        shares = {
            name: (np.histogram(c[:, j], edges)[0] / len(c)).tolist() for name, c in clouds.items()
        }
        histograms.append(Histogram(column=column, edges=edges.tolist(), shares=shares))
    points = {name: cloud.T.tolist() for name, cloud in plane.items()}
    return Preview(axes=axes, clouds=points, histograms=histograms)
