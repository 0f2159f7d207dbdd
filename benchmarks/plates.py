"""Raw mass cytometry from three plates. Maps learn from one control, and are judged on another."""

from contextlib import redirect_stdout
from pathlib import Path

import flowio
import numpy as np

import semidual
from benchmarks.planted import DATA
from semidual.core.arrays import Array
from semidual.core.measure.distances import sliced_w2_squared
from semidual.core.measure.measure import Measure

FOLDER = DATA / "real" / "plates"
REFERENCE, OTHERS = "021", ("028", "034")


def control(plate: str, number: int) -> Path:
    return FOLDER / f"Gates_PTLG{plate}_Unstim_Control_{number}.fcs"


def markers() -> list[str]:
    return (FOLDER / "markers.txt").read_text().split()


def raw(path: Path) -> Array:
    """The markers, in the file's order."""
    file = flowio.FlowData(str(path))
    return file.as_array()[:, np.isin(file.pnn_labels, markers())]


def read(path: Path) -> Array:
    """On the field's scale."""
    return np.arcsinh(raw(path) / 5)


def write(path: Path, values: Array) -> None:
    with path.open("wb") as file:
        flowio.create_fcs(file, values.ravel(), [f"CD{j}" for j in range(values.shape[1])])


def distances(corrected: list[Array]) -> list[float]:
    """To the reference: the markers' mean earth mover's distance, and then the sliced W₂²."""
    y = read(control(REFERENCE, 2))
    by_marker = [np.abs(np.sort(x, axis=0) - np.sort(y, axis=0)).mean() for x in corrected]
    return [*by_marker, *(sliced_w2_squared(Measure.of(x), Measure.of(y)) for x in corrected)]


def as_they_are() -> list[Array]:
    return [read(control(plate, 2)) for plate in OTHERS]


def by_semidual() -> list[Array]:
    firsts = {plate: control(plate, 1) for plate in (REFERENCE, *OTHERS)}
    maps = semidual.correct(firsts, reference=REFERENCE).maps
    return [np.arcsinh(maps[plate](raw(control(plate, 2))) / 5) for plate in OTHERS]


def by_cytonorm() -> list[Array]:
    """With no clustering. Its own FCS reader needs an older flowio, so it is given the values."""
    import anndata
    import cytonormpy
    import pandas as pd

    files = [(plate, number) for plate in (REFERENCE, *OTHERS) for number in (1, 2)]
    clouds = [read(control(*file)) for file in files]
    about = [(control(p, n).name, "ref" if n == 1 else "other", int(p)) for p, n in files]
    cells = pd.DataFrame(about, columns=["file_name", "reference", "batch"])
    cells = cells.loc[cells.index.repeat([len(cloud) for cloud in clouds])].reset_index(drop=True)
    data = anndata.AnnData(obs=cells, var=pd.DataFrame(index=markers()))
    data.layers["values"] = np.vstack(clouds)
    model = cytonormpy.CytoNorm()
    model.run_anndata_setup(data, layer="values", channels=markers(), key_added="corrected")
    model.calculate_quantiles()
    model.calculate_splines(goal=int(REFERENCE))
    with redirect_stdout(None):
        model.normalize_data(n_jobs=1)
    return [data.layers["corrected"][cells.file_name == control(p, 2).name] for p in OTHERS]
