// Opens a form that is filled in already, from stored datasets or from an earlier experiment.

import { get, post } from "../kit/api.js";
import { datasetsOf, sizesText } from "../kit/words.js";
import { blankCorrection } from "./correction.js";
import { openDraft } from "./draft.js";
import { blankExperiment } from "./experiment.js";
import { pairSlots } from "./pair.js";
import { newSlot } from "./slots.js";
import { newSolver } from "./solvers.js";

const TYPED = ["seeds", "seed", "sample_sizes", "potential_widths", "map_widths", "cofactor"];

export function openPair(datasets, more) {
  openDraft("#/new", { ...blankExperiment(), data: "files", kind: "fit", slots: pairSlots(datasets), ...more });
}

export function openBatches(datasets, referenceId, more) {
  const slots = datasets.map((dataset) => newSlot({ dataset }));
  const reference = slots.find(({ dataset }) => dataset.id === referenceId)?.id;
  openDraft("#/correct", { ...blankCorrection(), slots, reference, ...more });
}

export async function openAgain({ spec }) {
  const { kind, problem, transform, keep_shares, entropic, rademacher } = spec;
  const typed = Object.fromEntries(TYPED.map((name) => [name, sizesText(spec[name])]));
  const state = {
    ...typed,
    kind,
    transform,
    keep_shares,
    entropic,
    rademacher,
    standardized: spec.cost === "standardized",
  };
  const datasets = await Promise.all(
    datasetsOf(problem).map(async ([role, id]) => [role, await get(`/datasets/${id}`)]),
  );
  if (kind === "correction")
    return openBatches(
      datasets.map(([, dataset]) => dataset),
      problem.reference,
      state,
    );

  state.solvers = await solversOf(spec);
  if (problem.benchmark)
    Object.assign(state, { data: "benchmark", benchmark: problem.benchmark, dim: String(problem.dim) });
  return openPair(Object.fromEntries(datasets), { ...state, truth: Boolean(problem.truth) });
}

// A stored spec has its presets filled in. The overrides are what differs from the presets alone.
async function solversOf(spec) {
  const entries = (each) => (each.solvers ? Object.entries(each.solvers) : [["", each.solver]]);
  const bare = entries(spec).map(([name, { estimator, preset }]) => [name, { estimator, preset }]);
  const plain = {
    ...spec,
    solver: spec.solvers ? null : bare[0][1],
    solvers: spec.solvers && Object.fromEntries(bare),
  };
  const presets = new Map(
    entries((await post("/experiments/plan", plain, { source_rows: 2 ** 30, target_rows: 2 ** 30 })).spec),
  );
  return entries(spec).map(([label, solver]) => {
    const changed = Object.keys(solver).filter(
      (name) => sizesText(solver[name]) !== sizesText(presets.get(label)[name]),
    );
    const settings = Object.fromEntries(changed.map((name) => [name, sizesText(solver[name])]));
    return newSolver({ label, estimator: solver.estimator ?? "", preset: solver.preset, settings });
  });
}
