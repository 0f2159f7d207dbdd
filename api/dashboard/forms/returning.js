// Gives the files of a correction back, corrected. The service keeps only their numbers, so the
// browser sends each again: those that the form had, or any that are dropped here.

import { isActive } from "../kit/api.js";
import { controls, dropzone, fields } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { download, slug } from "../kit/downloads.js";
import { action, button, card, muted, trouble } from "../kit/widgets.js";
import { count, datasetTitle, title } from "../kit/words.js";
import { zip } from "../kit/zip.js";
import { formatChoice, move } from "./moving.js";
import { readingControls, sheetChoice } from "./reading.js";
import { newSlot } from "./slots.js";

const states = new Map();

function stateOf(id) {
  if (!states.has(id)) states.set(id, { slots: [] });
  return states.get(id);
}

// Each file has its `batch`, which is a dataset's id, or else the column `by` that names them.
export function keepFiles(id, { header, matrix, drop_bad_rows }, files) {
  Object.assign(stateOf(id), { header, matrix, drop_bad_rows, slots: files.map(newSlot) });
}

// `reportFile` gives the report as a blob, for the archive.
export function returningCard(experiment, report, reportFile) {
  const state = stateOf(experiment.id);
  const batches = [report.reference, ...report.batches];
  const send = (slot) => correct(state, slot, report);
  function add(files) {
    const batchOf = (file) => batches.find(({ name }) => name === file.name)?.dataset ?? "";
    state.slots.push(...files.map((file) => newSlot({ file, batch: batchOf(file) })));
  }
  const saveAll = async () =>
    download(await archive(state.slots, send, reportFile()), `${slug(title(experiment))}.corrected.zip`);
  const waiting = isActive(experiment);
  const invitation = "Drop the batches' files, or other samples from the same batches.";
  return card(
    "Corrected files",
    waiting && muted("They can be downloaded when every batch has ended."),
    state.slots.length > 1 &&
      h("div", {}, action("Download all, with the report", saveAll, { class: "primary", disabled: waiting })),
    state.slots.map((slot) => slotRow(state, slot, batches, send, waiting)),
    dropzone("field-files", "Files to correct", invitation, add, { multiple: true }),
    fields(formatChoice(state)),
    readingControls(state),
  );
}

function slotRow(state, slot, batches, send, disabled) {
  const { text, choice } = controls(slot, slot.id);
  const options = [...batches.map((batch) => [batch.dataset, datasetTitle(batch)]), ["", "Several, named in a column"]];
  async function save() {
    const moved = await send(slot);
    if (moved) download(moved.blob, moved.name);
  }
  const buttons = h(
    "span.row",
    {},
    action("Download", save, { id: slot.id, disabled, "aria-label": `Download ${slot.file.name}` }),
    button("Remove", () => state.slots.splice(state.slots.indexOf(slot), 1), {
      "aria-label": `Remove ${slot.file.name}`,
    }),
  );
  return h(
    "div.stack.tight.entry",
    { key: slot.id },
    h("div.file", {}, h("strong", {}, slot.file.name), choice("batch", "Its batch", options), buttons),
    (!slot.batch || slot.sheets?.length > 1) && fields(!slot.batch && text("by", "Batch column"), sheetChoice(slot)),
    slot.outcome && h("small", { role: "status" }, slot.outcome),
    trouble(slot.failure),
  );
}

function correct(state, slot, { experiment_id, reference, batches }) {
  const refuse = (failure) => void Object.assign(slot, { failure, outcome: undefined });
  if (!slot.batch) {
    if (!slot.by?.trim()) return refuse("Choose its batch, or type the column that names each row's batch.");
    return move(`/corrections/${experiment_id}/transport`, state, slot, { by: slot.by }, "corrected");
  }
  // The reference is not moved, but comes back in the same format and layout as the others.
  const isReference = slot.batch === reference.dataset;
  const batch = batches.find(({ dataset, map_id }) => map_id && (isReference || dataset === slot.batch));
  if (!batch) return refuse("Its batch has no map. The report says why.");
  return move(
    `/maps/${batch.map_id}/transport`,
    state,
    slot,
    { t: isReference ? 0 : 1 },
    isReference ? "reference" : "corrected",
  );
}

// One file's failure does not lose the others, and the archive says which are missing.
async function archive(slots, send, reportFile) {
  const files = new Map([["report.csv", reportFile]]);
  for (const [position, slot] of slots.entries()) {
    const moved = await send(slot);
    if (moved) files.set(files.has(moved.name) ? `${position + 1}-${moved.name}` : moved.name, moved.blob);
  }
  const failed = slots.filter(({ failure }) => failure);
  if (failed.length === slots.length)
    throw new Error(`None of the ${count(slots.length, "file")} could be corrected. The reason is under each.`);
  if (failed.length)
    files.set("missing.txt", new Blob(failed.map(({ file, failure }) => `${file.name}: ${failure}\n`)));
  return zip(files);
}
