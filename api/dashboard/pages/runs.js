// An experiment's runs, and the training curve of one of them.

import { controls } from "../kit/controls.js";
import { load, loadResult, local } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { plot } from "../kit/plot.js";
import { badge, card, link, muted, split, table } from "../kit/widgets.js";
import { number, plain, spaced } from "../kit/words.js";
import { curveFigure } from "./figures.js";

export function runsView(experiment) {
  const runs = loadResult(experiment, `/experiments/${experiment.id}/runs`)?.items;
  if (!runs) return null;
  const row = (run) => [
    describe(run),
    badge(run.status),
    run.failure ? plain(run.failure) : number(run.error),
    number(run.seconds || null),
    run.map_id && link(`#/maps/${run.map_id}`, spaced(run.estimator)),
  ];
  const listing = card("Runs", h("div.runs", {}, table(["Run", "Status", "Error", "Seconds", "Map"], runs, row)));
  return split(listing, curve(runs.filter((run) => run.map_id)));
}

function curve(finished) {
  if (!finished.length) return null;
  const state = local("curve", { run: finished[0].map_id });
  const points = load(`/maps/${state.run}/curve`).value?.points;
  return card(
    "Training curve",
    controls(state).choice(
      "run",
      "Run",
      finished.map((run) => [run.map_id, describe(run)]),
    ),
    points && (points.length ? h("div.short", {}, plot(curveFigure, points)) : muted("This map needed no training.")),
  );
}

function describe({ reference, solver, n, m, potential_width, map_width, seed }) {
  if (reference) return "Reference";
  if (potential_width) return `Widths ${potential_width} and ${map_width}, seed ${seed}`;
  if (!n) return `Seed ${seed}`;
  return `${solver ? `${solver}, ` : ""}N ${number(n)}${m === n ? "" : `, M ${number(m)}`}, seed ${seed}`;
}
