// What both forms share: a state that outlasts the page, and the button that starts the work.

import { remove } from "../kit/api.js";
import { h, redraw } from "../kit/dom.js";
import { muted, trouble } from "../kit/widgets.js";
import { spaced } from "../kit/words.js";

// Each belongs to an entry of the browser's history, so Back finds a form as it was left.
const drafts = new Map();

function remember(state) {
  const id = `${performance.timeOrigin} ${drafts.size}`;
  drafts.set(id, state);
  return id;
}

export function draft(blank) {
  if (!drafts.has(history.state)) history.replaceState(remember(blank()), "");
  return drafts.get(history.state);
}

export function openDraft(address, state) {
  history.pushState(remember(state), "", address);
  redraw();
}

// `start` gets a list in which to note the datasets that it stores. If it fails, they go again.
export function form(state, start, note, ...children) {
  async function onsubmit(event) {
    event.preventDefault();
    if (state.busy) return;
    Object.assign(state, { busy: true, errors: {}, failure: undefined });
    const stored = [];
    try {
      await start(stored);
    } catch (error) {
      await Promise.allSettled(stored.map(({ id }) => remove(`/datasets/${id}`)));
      blame(state, error);
    }
    state.busy = false;
  }
  const button = h("button.primary", { "aria-busy": Boolean(state.busy) }, "Start");
  const last = h("div.row", {}, button, muted(state.busy ? "Starting…" : note));
  return h("form.stack", { onsubmit, noValidate: true }, children, trouble(state.failure), last);
}

// Each message goes beside the control that it names, and any other above the button.
function blame(state, error) {
  if (error.control) (error.state.errors ??= {})[error.control] = error.message;
  else for (const each of error.fields ?? [error]) place(state, each);
  redraw();
  setTimeout(() => {
    const control = document.querySelector("[aria-invalid=true]");
    control?.closest("details")?.setAttribute("open", "");
    control?.focus();
  });
}

function place(state, { field = "", message }) {
  if (/^solvers?\./.test(field)) {
    state.failure = `${spaced(field.split(".").slice(1).join(", "))}: ${message}.`;
    return;
  }
  const names = [...field.split("."), ...(message.match(/\b(\w+_\w+|dim|cofactor)\b/g) ?? [])];
  const control = names.find((name) => document.getElementById(`field-${name}`));
  if (control) state.errors[control] = message;
  else state.failure = message;
}
