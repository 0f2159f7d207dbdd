// The solver of an experiment, or the several of a study. Their settings come from the API's schema.

import { asOptions, controls, fields, typed } from "../kit/controls.js";
import { load } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { decimal, whole, widths } from "../kit/numbers.js";
import { button, card, fold } from "../kit/widgets.js";
import { ESTIMATORS, spaced } from "../kit/words.js";

const PRESETS = { default: "default", accurate: "accurate (slower)", paper: "paper (hours)" };
const GAMES = ["", "composite", "neural"];
const READERS = { integer: whole, number: decimal, array: widths, boolean: (text) => text === "true" };
let made = 0;

// `settings` has the text of each override.
export const newSolver = (more) => ({
  id: `solver-${++made}`,
  estimator: "",
  preset: "default",
  settings: {},
  ...more,
});

// Only a study of the rate takes several solvers, or one that is not Semidual's own.
const inUse = ({ kind, solvers }) => (kind === "estimation" ? solvers : solvers.slice(0, 1));
const playsGame = (state, solver) => state.kind !== "estimation" || GAMES.includes(solver.estimator);

function settingsOnOffer() {
  const schemas = load("/openapi.json").value?.components.schemas;
  const settings = Object.entries(schemas?.Solver.properties ?? {}).filter(
    ([name]) => !["estimator", "preset"].includes(name),
  );
  return settings.map(([name, { anyOf, description }]) => {
    const kinds = anyOf.map((kind) => schemas[kind.$ref?.split("/").at(-1)] ?? kind);
    const words = kinds.flatMap((kind) => kind.enum ?? kind.const ?? []);
    return {
      name,
      description: description?.replaceAll("`", ""),
      type: kinds[0].type,
      words: kinds[0].type === "boolean" ? ["true", "false"] : words,
    };
  });
}

export function solversCard(state) {
  const isStudy = state.kind === "estimation";
  const add = button("Add a solver to compare", () => state.solvers.push(newSolver({ estimator: "linear" })));
  return card(
    isStudy ? "Solvers" : "Solver",
    inUse(state).map((solver) => solverControls(state, solver)),
    isStudy && h("div", {}, add),
  );
}

function solverControls(state, solver) {
  const { text, choice } = controls(solver, solver.id);
  const offers = load("/plugins").value?.solvers ?? [];
  const titleOf = ({ name, package: from, version }) =>
    from ? `${name} (plug-in of ${from} ${version})` : (ESTIMATORS[name] ?? name);
  const methods = [["", "Semidual"], ...offers.map((offer) => [offer.name, titleOf(offer)])];
  const several = inUse(state).length > 1;
  return h(
    "div.stack.tight.entry",
    { key: solver.id },
    fields(
      state.kind === "estimation" && choice("estimator", "Method", methods),
      playsGame(state, solver) && choice("preset", "Preset", PRESETS),
      several && text("label", "Label in plots", { placeholder: namesOf(state.solvers).get(solver), maxLength: 100 }),
    ),
    playsGame(state, solver) &&
      fold("Settings", fields(settingsOnOffer().map((setting) => settingControl(solver, setting)))),
    several &&
      h(
        "div",
        {},
        button("Remove this solver", () => state.solvers.splice(state.solvers.indexOf(solver), 1)),
      ),
  );
}

function settingControl(solver, { name, description: hint, words }) {
  const { text, choice } = controls(solver.settings, `${solver.id}-setting`);
  if (words.length) return choice(name, spaced(name), [["", "As the preset has it"], ...asOptions(words)], { hint });
  return text(name, spaced(name), { hint, placeholder: "As the preset has it" });
}

// A name that is taken gets a number.
function namesOf(solvers) {
  const names = new Map();
  for (const solver of solvers) {
    const wanted = solver.label?.trim() || solver.estimator || "semidual";
    let name = wanted;
    for (let n = 2; [...names.values()].includes(name); n++) name = `${wanted} ${n}`;
    names.set(solver, name);
  }
  return names;
}

export function solversSpec(state) {
  const named = [...namesOf(inUse(state))].map(([solver, name]) => [name, solverSpec(state, solver)]);
  return named.length > 1 ? { solvers: Object.fromEntries(named) } : { solver: named[0][1] };
}

function solverSpec(state, solver) {
  const estimator = (state.kind === "estimation" && solver.estimator) || undefined;
  if (!playsGame(state, solver)) return { estimator };
  const given = settingsOnOffer().filter(({ name }) => solver.settings[name]?.trim());
  const overrides = given.map(({ name, type }) => [name, typed(solver.settings, name, READERS[type] ?? String)]);
  return { estimator, preset: solver.preset, ...Object.fromEntries(overrides) };
}
