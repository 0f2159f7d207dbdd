// A slot is a form's place for one sample: a `file`, or a `dataset` that is stored already.

import { get, sendFile } from "../kit/api.js";
import { controls, dropzone, refusal } from "../kit/controls.js";
import { ask, load } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { count, datasetTitle, when } from "../kit/words.js";
import { noteSheets, readingQuery, sheetChoice } from "./reading.js";

let made = 0;

export const newSlot = (content) => fill({ id: `slot-${++made}` }, content);
export const slotTitle = ({ file, dataset }) => file?.name ?? datasetTitle(dataset);

// Answers about the old content stay behind with it, so none can arrive too late.
function fill(slot, content) {
  const blank = { file: undefined, dataset: undefined, sheet: "", sheets: undefined, errors: {} };
  return Object.assign(slot, blank, { shape: {}, groups: {}, stored: new Map() }, content);
}

// An answer with the sample's rows and columns.
export function inspect(state, slot) {
  if (slot.dataset) return { value: shapeOf(slot.dataset) };
  if (!slot.file) return {};
  const query = { ...readingQuery(state, slot), drop_bad_rows: false };
  return ask(slot.shape, query, () => columnsOf(slot, query));
}

// An answer with the values in the column `state.by`, each with its number of rows.
export function groupsOf(state, slot) {
  if (!slot.file || !state.by) return {};
  const query = { ...readingQuery(state, slot), by: state.by };
  return ask(slot.groups, query, async () => (await columnsOf(slot, query)).groups);
}

async function columnsOf(slot, query) {
  const { file } = slot;
  try {
    const shape = await (await sendFile("/datasets/columns", file, query)).json();
    if (slot.file === file) slot.sheets ??= shape.sheets;
    return shape;
  } catch (error) {
    if (slot.file === file) noteSheets(slot, error);
    throw error;
  }
}

function shapeOf({ rows, dim, columns }) {
  const names = columns ?? Array.from({ length: dim }, (_, j) => String(j + 1));
  return { rows, columns: names, features: names, named: Boolean(columns), ignored_reasons: {}, matrices: [] };
}

export function describe(state, slot) {
  const { value, error, pending } = inspect(state, slot);
  const size = pending ? "Reading…" : value && `${count(value.rows, "row")}, ${count(value.columns.length, "column")}`;
  return {
    text: [h("strong", {}, slotTitle(slot)), " ", h("small", {}, size)],
    error: slot.errors.file ?? error?.message,
  };
}

// The drop zone of one slot, with its choice of a sheet and, given `storedLabel`, of a dataset.
export function slotControls(state, slot, name, label, invitation, storedLabel) {
  const { text, error } =
    slot.file || slot.dataset ? describe(state, slot) : { text: invitation, error: slot.errors.file };
  const zone = dropzone(`field-${name}`, label, text, ([file]) => fill(slot, { file }), { error });
  const stored = storedLabel && storedChoice(slot.id, storedLabel, slot.dataset, (dataset) => fill(slot, { dataset }));
  return h("div.stack.tight", { key: name }, zone, sheetChoice(slot), stored);
}

export function storedChoice(prefix, label, current, take) {
  const items = load("/datasets?limit=1000").value?.items ?? [];
  const options = items.map((each) => [
    each.id,
    `${datasetTitle(each)} (${count(each.rows, "row")}, ${when(each.created_at)})`,
  ]);
  const then = (id) => take(items.find((each) => each.id === id));
  return (
    items.length > 0 &&
    controls({ dataset: current?.id }, prefix).choice("dataset", label, [["", "Choose…"], ...options], { then })
  );
}

// The slot's datasets: one, or one for each value of `query.by`. New ones are added to `stored`.
// A file that this form has sent before in the same way is not stored twice.
export async function store(slot, query, stored) {
  if (slot.dataset) return [slot.dataset];
  const signature = JSON.stringify(query);
  const earlier = slot.stored.get(signature)?.map(({ id }) => get(`/datasets/${id}`));
  const kept = earlier && (await Promise.all(earlier).catch(() => null));
  if (kept) return kept;

  const name = [slot.file.name, slot.sheet, query.value].filter(Boolean).join(": ").slice(0, 200);
  const path = query.by && !query.value ? "/datasets/split" : "/datasets";
  const response = await sendFile(path, slot.file, { name, ...query }).catch(({ message }) => {
    throw refusal(slot, "file", message);
  });
  const answer = await response.json();
  const datasets = answer.items ?? [answer];
  slot.stored.set(signature, datasets);
  stored.push(...datasets);
  return datasets;
}
