// A new map or study. Controls are named as the spec's fields are, so that errors find them.

import { post, submit } from "../kit/api.js";
import { controls, fields, typed } from "../kit/controls.js";
import { ask, load, local, need } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { sizes, whole, widths } from "../kit/numbers.js";
import { card, heading } from "../kit/widgets.js";
import { count, datasetTitle, KINDS, OPTIONS, sizesText } from "../kit/words.js";
import { draft, form } from "./draft.js";
import { hasTruth, pairControls, pairRows, pairSlots, storePair } from "./pair.js";
import { nameOr, sampleSpec } from "./samples.js";
import { newSolver, solversCard, solversSpec } from "./solvers.js";

const DATA = {
  benchmark: "A benchmark with a known map",
  files: "My own two tables",
  split: "One table, split by a column",
};

export function blankExperiment() {
  const problem = { data: "benchmark", benchmark: "clusters", dim: "2", slots: pairSlots(), ticks: new Map() };
  return { ...problem, kind: "estimation", transform: "none", solvers: [newSolver()] };
}

export function experimentForm() {
  const state = draft(blankExperiment);
  const benchmarks = need(load("/benchmarks")).items;
  const plan = planOf(state);
  const { choice } = controls(state);
  const then = (data) => (state.kind = data === "benchmark" ? "estimation" : "fit");
  const body = form(
    state,
    (stored) => start(state, stored),
    plan && `This starts ${count(plan.runs, "run")}.`,
    card(
      "Data",
      fields(choice("data", "Learn from", DATA, { then })),
      onBenchmark(state) ? benchmarkControls(state, benchmarks) : pairControls(state),
    ),
    card("Experiment", experimentControls(state, plan?.spec ?? {})),
    solversCard(state),
  );
  return { title: "New experiment", body: [heading("New experiment"), body] };
}

const onBenchmark = ({ data }) => data === "benchmark";

function benchmarkControls(state, benchmarks) {
  const { text, choice } = controls(state);
  const { description, dims } = benchmarks.find(({ name }) => name === state.benchmark) ?? {};
  return fields(
    choice(
      "benchmark",
      "Benchmark",
      benchmarks.map(({ name }) => [name, name]),
      { hint: description },
    ),
    text("dim", OPTIONS.dim, { inputMode: "numeric", hint: dims && `One of ${dims.join(", ")}.` }),
  );
}

// An empty field shows what the service will use, as `planned` has it.
function experimentControls(state, planned) {
  const { text, choice, tick } = controls(state);
  const kinds = ["fit", "estimation", ...(onBenchmark(state) ? ["approximation"] : [])];
  const optional = (name, label, hint) =>
    text(name, label, { hint, placeholder: sizesText(planned[name]) || "Chosen for you" });
  return h(
    "div.stack",
    {},
    fields(
      text("name", "Name", { placeholder: "Optional", maxLength: 200 }),
      choice(
        "kind",
        "Measure",
        kinds.map((kind) => [kind, KINDS[kind]]),
      ),
      state.kind === "estimation" &&
        optional("sample_sizes", OPTIONS.sample_sizes, "Rows of each sample, or 100×400 for unequal ones."),
      state.kind === "approximation" && ["potential_widths", "map_widths"].map((name) => optional(name, OPTIONS[name])),
      optional("seeds", "Seeds", "How many times to repeat each run."),
      optional("seed", "First seed"),
    ),
    state.kind === "estimation" &&
      h(
        "div.row",
        {},
        tick("entropic", "Add the entropic baseline"),
        tick("rademacher", "Estimate Rademacher complexities"),
      ),
  );
}

// `datasets` are those of `storePair`. A plan needs none.
function specOf(state, datasets = {}) {
  const read = (name, reader) => typed(state, name, reader) ?? undefined;
  const spec = { kind: state.kind, seeds: read("seeds", whole), seed: read("seed", whole), ...solversSpec(state) };
  if (state.kind === "estimation") {
    Object.assign(spec, {
      sample_sizes: read("sample_sizes", sizes),
      entropic: state.entropic,
      rademacher: state.rademacher,
    });
  } else if (state.kind === "approximation") {
    Object.assign(spec, { potential_widths: read("potential_widths", widths), map_widths: read("map_widths", widths) });
  }
  if (onBenchmark(state)) return { ...spec, problem: { benchmark: state.benchmark, dim: read("dim", whole) } };

  const id = (name) => datasets[name]?.id ?? "";
  const truth = hasTruth(state) ? { points: id("points"), mapped: id("mapped") } : undefined;
  return {
    ...spec,
    ...sampleSpec(state),
    keep_shares: state.keep_shares,
    problem: { source: id("source"), target: id("target"), truth },
  };
}

// Nothing, while the form has a fault. Start says which.
function planOf(state) {
  let spec;
  try {
    spec = specOf(state);
  } catch (error) {
    if (error.control) return undefined;
    throw error;
  }
  const [source_rows, target_rows] = onBenchmark(state) ? [] : pairRows(state);
  const query = { source_rows, target_rows };
  return ask(local("plan"), [spec, query], () => post("/experiments/plan", spec, query)).value;
}

async function start(state, stored) {
  await load("/openapi.json").pending; // The solver's settings are read by it.
  const spec = specOf(state); // A typing error should not have to wait for the uploads.
  if (onBenchmark(state)) return submit({ ...spec, name: nameOr(state) });
  const datasets = await storePair(state, stored);
  const name = nameOr(state, `${datasetTitle(datasets.source)} → ${datasetTitle(datasets.target)}`);
  return submit({ ...specOf(state, datasets), name });
}
