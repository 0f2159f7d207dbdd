// A new correction: of several files, or of one table in which a column names the batches.

import { submit } from "../kit/api.js";
import { controls, dropzone, fields, refusal, typed } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { whole } from "../kit/numbers.js";
import { button, card, heading, muted, trouble } from "../kit/widgets.js";
import { count, datasetTitle, some } from "../kit/words.js";
import { finished, storingQuery, survey } from "./columns.js";
import { draft, form } from "./draft.js";
import { sheetChoice } from "./reading.js";
import { keepFiles } from "./returning.js";
import { columnChoice, nameOr, sampleControls, sampleSpec } from "./samples.js";
import { describe, groupsOf, newSlot, slotTitle, store, storedChoice } from "./slots.js";

export const blankCorrection = () => ({ slots: [], ticks: new Map(), transform: "auto" });

const isSplit = ({ slots }) => slots.length === 1 && Boolean(slots[0].file);
const surveyOf = (state) =>
  survey(state, state.slots, { weights: state.weights, labels: state.labels, by: isSplit(state) ? state.by : "" });

export function correctionForm() {
  const state = draft(blankCorrection);
  const [found, batches] = [surveyOf(state), batchesOf(state)];
  const { text, choice } = controls(state);
  const add = (content) => state.slots.push(newSlot(content));
  const invitation = "Drop a file for each batch, or one table that has them all.";
  const labels = columnChoice(found, "labels", "Known labels", "Such as cell types. They serve only to score.");
  const body = form(
    state,
    (stored) => start(state, stored),
    batches.length > 1 && `This starts ${count(batches.length - 1, "run")}, one for each batch but the reference.`,
    card(
      "Batches",
      dropzone("field-batches", "Files", invitation, (files) => files.forEach((file) => add({ file })), {
        multiple: true,
        error: state.errors?.batches,
      }),
      state.slots.map((slot) => slotRow(state, slot)),
      fields(
        storedChoice(
          `stored-${state.slots.length}`,
          "Or add a stored dataset",
          null,
          (dataset) => dataset && add({ dataset }),
        ),
        isSplit(state) && columnChoice(found, "by", "Batch column", "It names each row's batch."),
        choice("reference", "Reference", [["", "The most central batch"], ...batches], {
          hint: "The others are moved onto it.",
        }),
      ),
      isSplit(state) && trouble(groupsOf(state, state.slots[0]).error?.message),
    ),
    card("Columns", sampleControls(found, state.slots.some(({ file }) => file) && labels)),
    card(
      "Experiment",
      fields(
        text("name", "Name", { placeholder: "Optional", maxLength: 200 }),
        text("seed", "Seed", { placeholder: "0" }),
      ),
    ),
  );
  const purpose = muted(
    "Each batch is moved onto the reference, and its populations keep their shares. CSV, xlsx, Parquet, FCS and h5ad files all work.",
  );
  return { title: "Correct batches", body: [heading("Correct batches"), purpose, body] };
}

function slotRow(state, slot) {
  const { text, error } = describe(state, slot);
  const drop = button("Remove", () => state.slots.splice(state.slots.indexOf(slot), 1), {
    "aria-label": `Remove ${slotTitle(slot)}`,
  });
  return h(
    "div.stack.tight.entry",
    { key: slot.id },
    h("div.row.apart", {}, h("span", {}, text), drop),
    sheetChoice(slot),
    trouble(error),
  );
}

// What the reference may be, each with its title.
function batchesOf(state) {
  if (!isSplit(state)) return state.slots.map((slot) => [slot.id, slotTitle(slot)]);
  const groups = groupsOf(state, state.slots[0]).value ?? [];
  return groups.map(([value, rows]) => [value, `${value} (${count(rows, "row")})`]);
}

async function start(state, stored) {
  const spec = { ...sampleSpec(state), seed: typed(state, "seed", whole) ?? undefined };
  if (state.slots.length < 2 && !isSplit(state))
    throw refusal(state, "batches", "Add two batches or more, or one table that has several.");
  const found = await finished(() => surveyOf(state));
  if (isSplit(state) && !state.by)
    throw refusal(state, "by", "Choose the column that names the batches, or add more files.");

  const [batches, files] = [new Map(), []];
  for (const [position, slot] of found.slots.entries()) {
    const query = storingQuery(found, position);
    const datasets = await store(slot, query, stored);
    for (const dataset of datasets) batches.set(query.by ? dataset.name : slot.id, dataset);
    const { file, sheet, sheets } = slot;
    if (file)
      files.push({ file, sheet, sheets, columns: query.columns, by: query.by, batch: query.by ? "" : datasets[0].id });
  }
  const problem = { batches: [...batches.values()].map(({ id }) => id), reference: batches.get(state.reference)?.id };
  const usual = isSplit(state)
    ? `${slotTitle(state.slots[0])} by ${state.by}`
    : some([...batches.values()].map(datasetTitle), 1);
  keepFiles(await submit({ ...spec, problem, name: nameOr(state, usual) }), state, files);
}
