"""What a rate means: how many samples an error takes, and the finding in words."""

import numpy as np

from semidual.core.studies.lines import Line
from semidual.core.studies.rate_report import THEORY, Rate

MOST_SAMPLES = 1e12
FLAT = -0.1  # On this slope, twice the rows gain 7%.
NOISY = 5  # An estimate is at most three times its range's floor, but for the test rows' noise.


def add_samples_needed(report: Rate, line: Line, target_error: float) -> None:
    """Where the line, and the two edges of its band, come down to the target."""
    goal = np.log10(target_error)
    if line.slope >= 0 or (report.floor and goal < line.y[-1]):
        return
    needed = max((goal - line.intercept) / line.slope, 0)
    if needed > np.log10(MOST_SAMPLES):
        return
    report.samples_needed = int(np.ceil(10**needed))
    if report.slope_ci:
        grid = np.union1d(np.linspace(0, np.log10(MOST_SAMPLES), 241), [needed])
        low, high = np.array([line.interval_at(x) for x in grid]).T
        fewest = grid[(low > goal) & (grid < needed)].max(initial=0)
        enough = grid[(high <= goal) & (grid >= needed)]
        most = int(np.ceil(10 ** enough[0])) if len(enough) else None
        report.samples_needed_ci = (int(10**fewest), most)


def summary(report: Rate, asked: bool) -> str:
    if report.points and not any(point.error for point in report.points):
        return "There is no error at any size, so more rows would not help."
    if report.slope is None:
        sentences = ["A slope needs results at two sample sizes."]
    else:
        comparison = {
            "steeper": ", steeper than the theory's −0.5",
            "shallower": ", shallower than the theory's −0.5",
            "indistinguishable": ", indistinguishable from the theory's −0.5",
            None: ", but there are too few runs to compare it with the theory: add seeds or sizes",
        }[report.versus_theory]
        sentences = [f"The slope against {report.axis.upper()} is {report.slope:.2f}{comparison}."]
    sentences.append(_whether_rows_help(report))
    if report.reference and report.reference.blind:
        sentences.append(
            "That is only the part of the error that can be seen. The reference map does not "
            "match the target, so its bias cannot be seen: each error is a lower bound, and no "
            "number of samples is given."
        )
    elif asked and report.samples_needed is None:
        sentences.append("The line does not show that more samples would reach the target error.")
    if noisy := [p for p in report.points if p.error_range and p.error > NOISY * p.error_range[0]]:
        sentences.append(
            f"At {len(noisy)} of the sizes the test rows are too few, or too uneven, for a close "
            "estimate, and the true error may also be far lower."
        )
    if report.missing:
        sentences.append(f"Missing: {len(report.missing)} of the runs failed or were cancelled.")
    return " ".join(sentences)


def _whether_rows_help(report: Rate) -> str:
    if report.slope is None:
        return "Until then, it is not known whether more rows would help."
    if report.floor:
        return "More rows would not help: the curve has flattened into a floor."
    if report.slope > FLAT:
        if report.slope_ci is None or report.slope_ci[0] < THEORY / 2:
            return "It is not yet known whether more rows would help: no gain has shown so far."
        return "More rows would help little or not at all: the error hardly falls with them."
    gain = f"twice as many cut the error by about {1 - 2**report.slope:.0%}"
    if report.slope_ci and report.slope_ci[1] < 0:
        return f"More rows would help: {gain}."
    return f"More rows may help: so far {gain}, but that could be chance."
