// Labelled controls, each of which shows and sets one entry of a state object.

import { h } from "./dom.js";
import { plain } from "./words.js";

// A control, with a place under it for its error.
export function field(id, label, control, { hint, error } = {}) {
  const message = h("span.error", { id: `${id}-error`, role: "alert" }, error && plain(error));
  const marks = { id, "aria-invalid": Boolean(error), "aria-describedby": `${id}-error` };
  return h(
    "div.field",
    { key: id },
    h("label", { for: id }, label),
    control(marks),
    hint && h("small", {}, hint),
    message,
  );
}

// `state.errors` has the messages by name. A `prefix` tells apart states that share a page.
export function controls(state, prefix = "field") {
  const set = (name, value) => {
    state[name] = value;
    delete state.errors?.[name];
  };
  const labelled = (name, label, hint, control) =>
    field(`${prefix}-${name}`, label, control, { hint, error: state.errors?.[name] });

  return {
    // With `lazy`, the state changes only once the typing is done.
    text(name, label, { hint, lazy, suggestions, ...more } = {}) {
      const list = suggestions && `${prefix}-${name}-suggestions`;
      const listener = { [lazy ? "onchange" : "oninput"]: ({ target }) => set(name, target.value) };
      return labelled(name, label, hint, (marks) => [
        h("input", { ...marks, ...listener, ...more, list, value: state[name] ?? "", autocomplete: "off" }),
        list &&
          h(
            "datalist",
            { id: list },
            suggestions.map((value) => h("option", { value })),
          ),
      ]);
    },

    // `options` are pairs of a value and its text, or else an object of them.
    choice(name, label, options, { hint, then } = {}) {
      const onchange = ({ target }) => {
        set(name, target.value);
        then?.(target.value);
      };
      const entries = Array.isArray(options) ? options : Object.entries(options);
      const items = entries.map(([value, text]) =>
        h("option", { key: value, value, selected: value === (state[name] ?? "") }, text),
      );
      return labelled(name, label, hint, (marks) => h("select", { ...marks, onchange }, items));
    },

    tick: (name, label, hint) => checkbox(label, Boolean(state[name]), (checked) => set(name, checked), { hint }),
  };
}

export function checkbox(label, checked, change, { hint, key, disabled = false } = {}) {
  const box = h("input", { type: "checkbox", checked, disabled, onchange: ({ target }) => change(target.checked) });
  return h("span", { key }, h("label", {}, box, " ", label), hint && h("small", {}, ` (${hint})`));
}

// A place to drop files. It keeps none itself, so that a file can be chosen again once it is fixed.
export function dropzone(id, label, text, take, { multiple = false, ...notes } = {}) {
  function onchange({ target }) {
    if (target.files.length) take([...target.files]);
    target.value = "";
  }
  const zone = (marks) =>
    h("div.drop", {}, h("input", { ...marks, type: "file", title: "", multiple, onchange }), text);
  return field(id, label, zone, notes);
}

export const fields = (...children) => h("div.fields", {}, ...children);
export const asOptions = (names) => names.map((name) => [name, name]);

// Reads `state[name]` with `read`. A refusal names the control, as those of the service do.
export function typed(state, name, read) {
  try {
    return read(state[name] ?? "");
  } catch ({ message }) {
    throw refusal(state, name, message);
  }
}

export const refusal = (state, control, message) => Object.assign(new Error(message), { state, control });
