// A study's error against the sample size, and how its solvers compare.

import { asOptions, controls, fields } from "../kit/controls.js";
import { loadResult, local } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { csvButton } from "../kit/downloads.js";
import { decimal } from "../kit/numbers.js";
import { plot } from "../kit/plot.js";
import { card, fold, muted, split, table } from "../kit/widgets.js";
import { count, number, range, title } from "../kit/words.js";
import { rateFigure, ratesFigure } from "./figures.js";

// A lone solver has no name.
export const solversOf = ({ spec }) => (spec.solvers ? Object.keys(spec.solvers) : [""]);

export function loadRate(experiment, solver, targetError) {
  const query = Object.entries({ solver, target_error: targetError }).filter(([, value]) => value);
  return loadResult(experiment, `/experiments/${experiment.id}/rate?${new URLSearchParams(query)}`);
}

export function rateView(experiment) {
  const names = solversOf(experiment);
  const state = local("rate", { solver: names[0], against: names[0] });
  const rate = (state.shown = loadRate(experiment, state.solver) ?? state.shown);
  if (!rate) return null;
  const what = rate.error_source === "estimated" ? "Estimated error" : "Error";
  const picker = names.length > 1 && controls(state).choice("solver", "Solver", asOptions(names));
  const chart = rate.points.length ? plot(rateFigure, rate) : muted("The plot appears with the first result.");
  return [
    names.length > 1 && comparison(experiment, names, state),
    split(
      card(`${what} against sample size`, picker, chart),
      card("Rate", findings(experiment, rate), rowsNeeded(experiment, state)),
    ),
  ];
}

function findings(experiment, rate) {
  const baselines = Object.entries(rate.baselines);
  const rows = rate.points.map((p) => [p.n, p.m, p.error, p.l2_uvp, p.seeds]);
  const errorAt = (line, [n, m]) => line.find((point) => point.n === n && point.m === m)?.error;
  const sheet = [
    ["n", "m", "error", "l2_uvp", "seeds", ...baselines.map(([name]) => `${name}_error`)],
    ...rows.map((row) => [...row, ...baselines.map(([, line]) => errorAt(line, row))]),
  ];
  const estimates = rate.points.filter((p) => p.error_range).map((p) => [number(p.n), range(p.error_range)]);
  const complexities = Object.entries(rate.rademacher ?? {}).map(([name, { slope, slope_ci }]) => [
    name,
    number(slope),
    range(slope_ci),
  ]);
  const name = [title(experiment), experiment.spec.solvers && rate.solver, "rate"];
  return [
    h("p", {}, rate.summary),
    rate.slope_ci && muted(`95% interval of the slope: ${rate.slope_ci.map((end) => end.toFixed(2)).join(" to ")}`),
    table(
      ["N", "M", "Error", "L2-UVP %", "Seeds"],
      rows.map((row) => row.map(number)),
    ),
    estimates.length > 0 && fold("Where the true error lies", table(["N", "Error"], estimates)),
    complexities.length > 0 && fold("Rademacher complexities", table(["Class", "Slope", "95% interval"], complexities)),
    h("div", {}, csvButton(sheet, name)),
  ];
}

function rowsNeeded(experiment, state) {
  let wanted;
  try {
    wanted = decimal(state.wanted ?? "");
    state.errors = wanted === 0 || wanted === Infinity ? { wanted: "Write a number above zero." } : {};
  } catch ({ message }) {
    state.errors = { wanted: message };
  }
  const answer = wanted && !state.errors.wanted && loadRate(experiment, state.solver, wanted);
  const hint = "A mean squared error, as in the table. The answer is the rows that it takes.";
  return [
    controls(state).text("wanted", "Target error", { hint, inputMode: "decimal" }),
    answer && h("p.notice", { role: "status" }, needed(answer)),
  ];
}

function needed({ samples_needed: rows, samples_needed_ci: interval, reference, slope, axis }) {
  if (reference?.blind)
    return "No number can be given: the reference map misses the target, so these errors are only lower bounds.";
  if (slope === null) return "That takes results at two sample sizes.";
  if (rows === null) return "The line does not show that more rows would reach this error.";
  const side = axis === "n" ? "source" : "target";
  return `About ${count(rows, `${side} row`)}${interval ? ` (95% interval: ${range(interval)})` : ""}.`;
}

function comparison(experiment, names, state) {
  const rates = names.map((name) => loadRate(experiment, name));
  const path = `/experiments/${experiment.id}/comparison?${new URLSearchParams({ against: state.against })}`;
  const report = (state.compared = loadResult(experiment, path) ?? state.compared);
  if (!report || rates.includes(undefined)) return null;
  const points = report.solvers.flatMap(({ name, points }) => points.map((point) => ({ name, ...point })));
  const cells = (p) => [
    p.name,
    number(p.n),
    number(p.error),
    ...(p.name === report.against ? ["", ""] : [number(p.ratio), range(p.ratio_ci)]),
    number(p.seconds),
  ];
  const sheet = [
    ["solver", "n", "m", "error", "ratio", "ratio_low", "ratio_high", "seconds"],
    ...points.map((p) => [p.name, p.n, p.m, p.error, p.ratio, p.ratio_ci?.[0], p.ratio_ci?.[1], p.seconds]),
  ];
  return h(
    "div.split.even",
    {},
    card("All solvers, on the same draws", plot(ratesFigure, JSON.stringify(names), ...rates)),
    card(
      "Comparison",
      h("p", {}, report.summary),
      fields(controls(state).choice("against", "Ratios against", asOptions(names))),
      table(["Solver", "N", "Error", "Ratio", "95% interval", "Seconds"], points, cells),
      h("div", {}, csvButton(sheet, [title(experiment), "comparison"], "Download the comparison")),
    ),
  );
}
