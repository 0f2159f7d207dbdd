// What an experiment was given: its files, with the rows used and dropped, and its settings.

import { load } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { card, facts, fold, link, split, table } from "../kit/widgets.js";
import {
  benchmarkTitle,
  datasetsOf,
  datasetTitle,
  KINDS,
  number,
  OPTIONS,
  SCALES,
  sizesText,
  spaced,
  when,
} from "../kit/words.js";

const ROLES = {
  points: OPTIONS["truth.points"],
  mapped: OPTIONS["truth.mapped"],
  source: "Source",
  target: "Target",
  reference: "Reference",
  batch: "Batch",
};

export function setupView(experiment) {
  const { problem } = experiment.spec;
  return problem.benchmark ? settings(experiment) : split(files(problem), settings(experiment));
}

function files(problem) {
  const row = ([role, id]) => {
    const dataset = load(`/datasets/${id}`).value;
    if (!dataset) return [ROLES[role]];
    const { rows, dropped_rows, dim, ignored_columns } = dataset;
    return [
      ROLES[role],
      link(`#/datasets/${id}`, datasetTitle(dataset)),
      ...[rows, dropped_rows, dim].map(number),
      ignored_columns.length,
    ];
  };
  return card(
    "Files",
    table(["Role", "File", "Rows used", "Dropped", "Columns", "Left out"], datasetsOf(problem), row),
  );
}

function settings({ kind, created_at, spec }) {
  const { problem } = spec;
  const solvers = kind === "correction" ? [] : Object.entries(spec.solvers ?? { "the solver": spec.solver });
  const given = (solver) =>
    Object.fromEntries(Object.entries(solver).map(([name, value]) => [spaced(name), sizesText(value)]));
  return card(
    "Settings",
    facts({
      Kind: KINDS[kind],
      Benchmark: problem.benchmark && benchmarkTitle(problem),
      [OPTIONS.sample_sizes]: sizesText(spec.sample_sizes),
      [OPTIONS.potential_widths]: sizesText(spec.potential_widths),
      [OPTIONS.map_widths]: sizesText(spec.map_widths),
      Seeds: `${spec.seeds}, from ${spec.seed}`,
      Preset: kind !== "correction" && spec.solver?.preset,
      Scale: !problem.benchmark && SCALES[spec.transform],
      Cofactor: spec.transform === "asinh" && spec.cofactor,
      Columns: spec.cost === "standardized" && "Weighed equally",
      Populations: spec.keep_shares && "Keep their shares",
      Submitted: when(created_at),
    }),
    solvers.length > 0 &&
      h(
        "div",
        {},
        solvers.map(([name, solver]) => fold(`All settings of ${name}`, facts(given(solver)))),
      ),
  );
}
