// The parts that pages are made of.

import { local, refresh } from "./data.js";
import { h } from "./dom.js";
import { plain } from "./words.js";

export const card = (title, ...children) => h("section.card.stack", {}, h("h2", {}, title), ...children);
export const split = (wide, narrow) => h("div.split", {}, wide, narrow);
export const heading = (title, ...more) => h("div.title", {}, h("h1", {}, title), ...more);
export const link = (href, text) => h("a", { href }, text);
export const badge = (status, text = status) => h(`span.badge.${status}`, {}, text);
export const muted = (...text) => h("p.muted", {}, ...text);
export const trouble = (message) => message && h("p.notice.bad", { role: "alert" }, plain(message));
export const fold = (title, ...children) => h("details", {}, h("summary", {}, title), h("div.stack", {}, ...children));
export const button = (text, onclick, more) => h("button", { type: "button", onclick, ...more }, text);

// A button whose work takes time. It starts once however often it is clicked, and says if it fails.
export function action(text, work, { id = text, ...more } = {}) {
  const [state, page] = [local(`action ${id}`), local("page")];
  async function run({ detail: clicks }) {
    if (state.busy || clicks > 1) return;
    state.busy = true;
    page.failure = undefined;
    try {
      await work();
    } catch (error) {
      page.failure = error.message;
    }
    state.busy = false;
    refresh();
  }
  return button(text, run, { key: id, "aria-busy": Boolean(state.busy), ...more });
}

// `cells` gives an item's row. Items that can come and go have an `id`.
export function table(header, items, cells = (row) => row) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      header.map((title) => h("th", {}, title)),
    ),
  );
  const rows = items.map((item) =>
    h(
      "tr",
      { key: item.id },
      cells(item).map((cell) => h("td", {}, cell)),
    ),
  );
  return h("div.scroll", { tabIndex: 0 }, h("table", {}, head, h("tbody", {}, rows)));
}

// Those without a value are left out.
export function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => value || value === 0);
  return h(
    "dl",
    {},
    given.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

export function progress({ progress: { done, total, fraction, seconds_left: left, compiling } }) {
  const time = left > 100 ? `${Math.round(left / 60)} min` : `${Math.ceil(left)} s`;
  const bar = h("progress", { value: fraction, "aria-label": "Progress" });
  const outlook = compiling ? ", compiling once for this shape" : left ? `, ${time} left` : "";
  return h("span.progress", {}, bar, h("small", {}, `${done}/${total} runs`, outlook));
}
