"""What `semidual.study` gives: rates and their comparison, also as a frame and as a plot."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import TYPE_CHECKING

from semidual.core.errors import InvalidInput, SemidualError
from semidual.core.studies.comparison import Comparison
from semidual.core.studies.rate_report import Rate
from semidual.core.studies.results import Results

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure


@dataclass(frozen=True, repr=False)
class Study:
    results: Results
    failures: Mapping[str, SemidualError]
    """Each solver's first failure, if it had any. Raising one shows its traceback."""

    def rate(self, solver: str | None = None, target_error: float | None = None) -> Rate:
        """As `GET /experiments/{id}/rate`: of the first solver, unless one is named."""
        if target_error is not None and not target_error > 0:
            raise InvalidInput("target_error must be above 0.")
        return self.results.rate(solver, target_error)

    def comparison(self, against: str | None = None) -> Comparison:
        """As `GET /experiments/{id}/comparison`."""
        return self.results.comparison(against)

    def to_frame(self) -> pd.DataFrame:
        """One row for each run that finished: solver, n, m, seed, error, l2_uvp and seconds."""
        import pandas as pd

        rows = [
            (name, *run.draw, run.error, run.l2_uvp(run.error), run.seconds)
            for name in self.results.names
            for run in self.results.runs(name)
        ]
        return pd.DataFrame(
            rows, columns=["solver", "n", "m", "seed", "error", "l2_uvp", "seconds"]
        )

    def plot(self) -> Figure:
        """A Plotly figure on log scales: each solver's mean errors, and its fitted line."""
        from plotly.colors import qualitative
        from plotly.graph_objects import Figure

        figure = Figure(layout={"template": "simple_white", "showlegend": True, "margin_t": 20})
        rates = [self.rate(name) for name in self.results.names]
        for rate, colour in zip(rates, cycle(qualitative.D3)):
            _add_rate(figure, rate, colour)
        error = "Estimated error" if self.results.error_source == "estimated" else "Error"
        scale = {"type": "log", "minorloglabels": "complete", "dtick": "D2"}
        figure.update_xaxes(scale, title=f"Sample size, {rates[0].axis.upper()}")
        return figure.update_yaxes(scale, title=f"{error} (mean squared)")

    def __repr__(self) -> str:
        lines = [f"{name}: {self.rate(name).summary}" for name in self.results.names]
        if len(lines) > 1:
            lines.append(self.comparison().summary)
        return "\n  ".join(["<Study", *lines]) + ">"


def _add_rate(figure: Figure, rate: Rate, colour: str) -> None:
    sizes = [getattr(point, rate.axis) for point in rate.points]
    name = rate.solver if rate.slope is None else f"{rate.solver}, slope {rate.slope:.2f}"
    shared = {"name": name, "legendgroup": name, "marker_color": colour}
    figure.add_scatter(x=sizes, y=[point.error for point in rate.points], mode="markers", **shared)
    if rate.slope is not None and rate.intercept is not None:
        ends = [min(sizes), max(sizes)]
        heights = [10**rate.intercept * size**rate.slope for size in ends]
        figure.add_scatter(x=ends, y=heights, mode="lines", showlegend=False, **shared)
