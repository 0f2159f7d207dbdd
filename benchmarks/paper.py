"""The paper's figures, from the specs in `examples`: python -m benchmarks.paper

It needs a running service. Each spec is sent with its name as the Idempotency-Key, so a second
call reuses the experiments and only draws again.
"""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import semidual
from benchmarks.markdown import print_table

ROOT = Path(__file__).parents[1]
BLUE, ORANGE = "#2f5fd0", "#e8833a"
client = semidual.Client()


def submit(name: str, dim: int) -> str:
    spec = json.loads((ROOT / "examples" / f"{name}.json").read_text())
    spec["problem"]["dim"] = dim
    headers = {"Idempotency-Key": f"{name}, D = {dim}"}
    return (
        client.http.post("/experiments", json=spec, headers=headers).raise_for_status().json()["id"]
    )


def seconds(id_: str) -> float:
    return sum(run["seconds"] for run in client.runs(id_))


def panels(count: int) -> list[plt.Axes]:
    return list(plt.subplots(1, count, figsize=(max(2.7 * count, 7), 3), layout="constrained")[1])


def save(number: int) -> None:
    plt.savefig(ROOT / "docs" / "images" / f"figure-{number}.png", dpi=90)


def draw_rates(number: int, rates: dict[int, dict], with_baselines: bool = False) -> None:
    for axes, (dim, rate) in zip(panels(len(rates)), rates.items(), strict=True):
        sizes = np.array([point["n"] for point in rate["points"]])
        line = 10 ** rate["intercept"] * sizes ** rate["slope"]
        axes.loglog(sizes, [point["error"] for point in rate["points"]], "o", color=BLUE)
        axes.loglog(sizes, line, color=BLUE, label=f"slope {rate['slope']:.2f}")
        axes.loglog(sizes, line[0] * (sizes / sizes[0]) ** -0.5, "k:", label="slope −0.5")
        for name, points in rate["baselines"].items() if with_baselines else ():
            axes.loglog(
                sizes, [point["error"] for point in points], "--", label=name.replace("_", " ")
            )
        axes.set(title=f"D = {dim}", xlabel="N = M", ylabel="Error")
        axes.legend(fontsize=8)
    save(number)


def draw_grids(grids: dict[int, list[dict]]) -> None:
    for axes, (dim, cells) in zip(panels(len(grids)), grids.items(), strict=True):
        for width in sorted({cell["potential_width"] for cell in cells}):
            row = [(c["map_width"], c["l2_uvp"]) for c in cells if c["potential_width"] == width]
            axes.semilogy(*zip(*row, strict=True), "o-", label=f"potential width {width}")
        axes.set(title=f"D = {dim}", xlabel="Map width", ylabel="L2-UVP (%)")
        axes.legend(fontsize=8)
    save(4)


def draw_collapse(cells: list[dict]) -> None:
    shown = [c for c in cells if c["map_width"] in (1, 8) and c["potential_width"] in (4, 64)]
    for axes, cell in zip(panels(len(shown)), shown, strict=True):
        clouds = client.http.get(f"/maps/{cell['map_ids'][0]}/preview").json()["clouds"]
        axes.scatter(*clouds["target"], s=2, color=ORANGE)
        axes.scatter(*clouds["moved"], s=2, color=BLUE)
        axes.set(
            title="Potential {potential_width}, map {map_width}".format(**cell),
            xticks=[],
            yticks=[],
        )
    save(7)


def main() -> None:
    studies = {dim: submit("figures-3-and-5", dim) for dim in (2, 4)}
    studies |= {dim: submit("figure-6", dim) for dim in (8, 16, 32, 64, 128)}
    widths = {dim: submit("figures-4-and-7", dim) for dim in (2, 4)}
    rates = {dim: client.rate(client.wait(id_)["id"]) for dim, id_ in studies.items()}
    grids = {
        dim: client.approximation(client.wait(id_)["id"])["cells"] for dim, id_ in widths.items()
    }

    low = {dim: rate for dim, rate in rates.items() if dim <= 4}
    draw_rates(3, low)
    draw_grids(grids)
    draw_rates(5, low, with_baselines=True)
    draw_rates(6, {dim: rate for dim, rate in rates.items() if dim > 4})
    draw_collapse(grids[2])
    rows = []
    for dim, rate in rates.items():
        errors = [point["l2_uvp"] for point in rate["points"]]
        best_baseline = min(line[2]["l2_uvp"] for line in rate["baselines"].values())
        interval = "{:.2f} to {:.2f}".format(*rate["slope_ci"])
        rows.append(
            [
                dim,
                rate["slope"],
                interval,
                rate["versus_theory"],
                *errors,
                best_baseline,
                seconds(studies[dim]),
            ]
        )
    sizes = [f"N {point['n']:,}" for point in rates[2]["points"]]
    print_table(
        [
            "D",
            "Slope",
            "95% interval",
            "Against −0.5",
            *sizes,
            f"Best baseline, {sizes[2]}",
            "Seconds",
        ],
        rows,
    )
    for dim, cells in grids.items():
        print(
            f"D = {dim}: {seconds(widths[dim]):.0f} s,",
            {(c["potential_width"], c["map_width"]): round(c["l2_uvp"], 2) for c in cells},
        )


if __name__ == "__main__":
    main()
