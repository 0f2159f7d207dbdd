// The user's own source and target: two samples, or one table that a column splits.
// A study may have a ground truth too.

import { controls, fields, refusal } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { muted, trouble } from "../kit/widgets.js";
import { count, OPTIONS } from "../kit/words.js";
import { finished, storingQuery, survey } from "./columns.js";
import { columnChoice, sampleControls } from "./samples.js";
import { groupsOf, newSlot, slotControls, store } from "./slots.js";

const SIDES = ["source", "target"];

// `datasets` may have one for each slot.
export function pairSlots(datasets = {}) {
  const roles = {
    source: "The source",
    target: "The target",
    table: "",
    points: "The test points",
    mapped: "The true images",
  };
  return Object.fromEntries(
    Object.entries(roles).map(([name, role]) => [name, newSlot({ role, dataset: datasets[name] })]),
  );
}

const isSplit = (state) => state.data === "split";
export const hasTruth = (state) => state.kind === "estimation" && Boolean(state.truth);

function surveyOf(state) {
  const names = [...(isSplit(state) ? ["table"] : SIDES), ...(hasTruth(state) ? ["points", "mapped"] : [])];
  const slots = names.map((name) => state.slots[name]);
  return survey(state, slots, { weights: state.weights, by: isSplit(state) ? state.by : "" });
}

export function pairControls(state) {
  const found = surveyOf(state);
  const slot = (name, ...texts) => slotControls(state, state.slots[name], name, ...texts);
  const { tick } = controls(state);
  const samples = isSplit(state)
    ? [slot("table", "Table with both samples", "Drop a table, or click to choose one."), splitControls(found)]
    : fields(
        slot("source", "Source table", "Drop the rows to be moved.", "Or a stored source"),
        slot("target", "Target table", "Drop the rows that they should match.", "Or a stored target"),
      );
  const truth = hasTruth(state) && [
    muted("Two tables that are paired row by row. They serve only to score."),
    fields(
      slot("points", OPTIONS["truth.points"], "Drop points like the source's.", "Or stored points"),
      slot("mapped", OPTIONS["truth.mapped"], "Drop where the true map takes them.", "Or stored images"),
    ),
  ];
  return h(
    "div.stack",
    {},
    samples,
    state.kind === "estimation" && tick("truth", "I know the true map on some points"),
    truth,
    sampleControls(found),
    tick("keep_shares", OPTIONS.keep_shares, "such as cell types"),
  );
}

function splitControls(found) {
  const { state } = found;
  const { value: groups = [], error } = groupsOf(state, state.slots.table);
  const options = [["", "Choose…"], ...groups.map(([value, rows]) => [value, `${value} (${count(rows, "row")})`])];
  const { choice } = controls(state);
  return [
    fields(
      columnChoice(found, "by", "Split by", "The column that tells the samples apart."),
      choice("source_value", "Source rows", options),
      choice("target_value", "Target rows", options),
    ),
    trouble(error?.message),
  ];
}

// The source's and the target's numbers of rows, each if it is known yet.
export function pairRows(state) {
  if (!isSplit(state))
    return surveyOf(state)
      .shapes.slice(0, 2)
      .map((shape) => shape?.rows);
  const groups = new Map(groupsOf(state, state.slots.table).value);
  return SIDES.map((side) => groups.get(state[`${side}_value`]));
}

// The datasets `source` and `target`, and with a ground truth `points` and `mapped`.
export async function storePair(state, stored) {
  const found = await finished(() => surveyOf(state));
  const missing = isSplit(state) && ["by", "source_value", "target_value"].find((name) => !state[name]);
  if (missing) throw refusal(state, missing, "Choose one.");

  async function one(name, more) {
    const slot = state.slots[name];
    const [dataset] = await store(slot, { ...storingQuery(found, found.slots.indexOf(slot)), ...more }, stored);
    return dataset;
  }
  const datasets = {};
  for (const side of SIDES)
    datasets[side] = await (isSplit(state) ? one("table", { value: state[`${side}_value`] }) : one(side));
  for (const name of hasTruth(state) ? ["points", "mapped"] : []) datasets[name] = await one(name, { by: undefined });
  return datasets;
}
