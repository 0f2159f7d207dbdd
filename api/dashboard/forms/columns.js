// Which columns a form's samples have in common, and which of those are to be moved.

import { post } from "../kit/api.js";
import { checkbox, refusal } from "../kit/controls.js";
import { ask } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { button } from "../kit/widgets.js";
import { some } from "../kit/words.js";
import { readingQuery } from "./reading.js";
import { inspect, slotTitle } from "./slots.js";

const key = (name) => name.trim().toLowerCase();
const keys = (names) => new Set(names.filter(Boolean).map(key));
const isChannel = (name) => name.includes(" :: ");

// `roles` names the columns of `weights`, `labels` and batches (`by`), which are not moved.
// Once every slot is read, the survey has the shared `columns`, and `notes` about the others.
export function survey(state, slots, roles) {
  const answers = slots.map((slot) => inspect(state, slot));
  const shapes = answers.map(({ value }) => value);
  const found = { state, slots, roles, answers, shapes, columns: [], notes: [] };
  if (!slots.length || shapes.includes(undefined)) return found;

  const reserved = keys(Object.values(roles));
  const free = (names) => names.filter((name) => !reserved.has(key(name)));
  const tables = shapes.map((shape) => ({
    ...shape,
    columns: free(shape.columns),
    features: new Set(free(shape.features)),
  }));
  const pairings = slots.map((slot, i) => pairing(tables[0], tables[i], slot, answers));
  if (answers.some(({ pending }) => pending)) return { ...found, columns: state.lastColumns ?? [] };

  const fixed = slots.some((slot) => slot.dataset);
  const shared = tables[0].columns.filter((name) => pairings.every((pairs) => pairs.has(name)));
  found.columns = state.lastColumns = shared.map((name) => {
    const own = pairings.map((pairs) => pairs.get(name));
    const usual = tables.every(({ features }, i) => features.has(own[i]));
    const reason = usual ? undefined : tables.map((table, i) => table.ignored_reasons[own[i]]).find(Boolean);
    return { name, own, reason, fixed, ticked: fixed || (state.ticks.get(key(name)) ?? usual) };
  });
  found.notes = [
    ...new Set(slots.flatMap((slot, i) => differences([slots[0], slot], [tables[0], tables[i]], pairings[i]))),
  ];
  return found;
}

// From the first table's names to the other's, by the service's rules. It is asked about a
// cytometer's channels, which go by marker or by detector.
function pairing(first, other, slot, answers) {
  if (first.named !== other.named) {
    const theirs = [...other.features];
    return new Map([...first.features].slice(0, theirs.length).map((name, j) => [name, theirs[j]]));
  }
  const [exact, loose] = [new Set(other.columns), new Map(other.columns.map((name) => [key(name), name]))];
  const pairs = first.columns.map((name) => [name, exact.has(name) ? name : loose.get(key(name))]);
  if (pairs.some(([, own]) => !own) && [...first.columns, ...other.columns].some(isChannel)) {
    const names = { wanted: first.columns, among: other.columns };
    const answer = ask((slot.channels ??= {}), names, () => post("/columns/match", names));
    answers.push(answer);
    if (answer.value) return new Map(Object.entries(answer.value.matches));
  }
  return new Map(pairs.filter(([, own]) => own));
}

function differences(slots, tables, pairs) {
  const paired = [pairs, new Set(pairs.values())];
  return [0, 1].flatMap((side) => {
    const lacking = [...tables[side].features].filter((name) => !paired[side].has(name));
    const other = slots[1 - side];
    const owner = other.role ? `${other.role} (${slotTitle(other)})` : slotTitle(other);
    return lacking.length ? [`${owner} has no column ${some(lacking.map((name) => `“${name}”`))}.`] : [];
  });
}

// The survey once every answer is in. It refuses a form that is not ready.
export async function finished(surveyNow) {
  let found = surveyNow();
  while (found.answers.some(({ pending }) => pending)) {
    await Promise.all(found.answers.map(({ pending }) => pending));
    found = surveyNow();
  }
  for (const [i, slot] of found.slots.entries()) {
    slot.errors = {};
    if (!found.shapes[i]) throw refusal(slot, "file", found.answers[i].error?.message ?? "Choose a file.");
  }
  const offered = keys(columnNames(found));
  for (const [role, name] of Object.entries(found.roles)) {
    if (name && offered.size && !offered.has(key(name)))
      throw refusal(found.state, role, "No file has this column any more.");
  }
  if (!found.state.columns?.trim() && !found.columns.some(({ ticked }) => ticked)) {
    throw new Error(found.columns.length ? "Tick at least one column." : "The files have no column in common.");
  }
  return found;
}

// The query with which to store the slot at `position`.
export function storingQuery({ state, slots, roles, shapes, columns }, position) {
  const query = readingQuery(state, slots[position]);
  const present = keys(shapes[position].columns);
  for (const [role, name] of Object.entries(roles)) if (name && present.has(key(name))) query[role] = name;

  // With no `columns`, the service keeps its own reason for each column that it leaves out.
  const reserved = keys(Object.values(roles));
  const usual = shapes[position].features.filter((name) => !reserved.has(key(name)));
  const chosen = columns.filter(({ ticked }) => ticked).map(({ own }) => own[position]);
  if (new Set(usual).symmetricDifference(new Set(chosen)).size) {
    query.columns ||= chosen.map((name) => `"${name.replaceAll('"', '""')}"`).join(",");
  }
  return query;
}

export function columnTicks({ state, columns, notes }) {
  if (state.columns?.trim()) return null;
  const tickAll = (ticked) => () =>
    columns.forEach(({ name, reason }) => state.ticks.set(key(name), ticked && !reason));
  const boxes = columns.map(({ name, reason, fixed, ticked }) =>
    checkbox(name, ticked, (checked) => state.ticks.set(key(name), checked), {
      hint: reason,
      key: name,
      disabled: fixed,
    }),
  );
  const helpers = columns[0]?.fixed
    ? h("small", {}, "A stored dataset keeps its columns. To choose others, drop its file again.")
    : columns.length > 6 && h("div.row", {}, button("Tick all", tickAll(true)), button("Tick none", tickAll(false)));
  const advice =
    " Only columns that every sample has can be moved. If one has another name there, rename it in the file.";
  return [
    notes.length > 0 && h("p.notice.warning", { role: "status" }, notes.join(" "), advice),
    boxes.length > 0 &&
      h("fieldset.stack.tight", {}, h("legend", {}, "Columns to move"), h("div.ticks", {}, boxes), helpers),
  ];
}

// For a choice among the columns of the slots that hold files.
export function columnNames({ slots, shapes }, part = "columns") {
  return [...new Set(shapes.flatMap((shape, i) => (slots[i].file && shape?.[part]) || []))];
}
