// Builds the page from nodes and never from markup, so users' text stays text.

export function h(tag, properties, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = Object.assign(document.createElement(name), properties);
  if (classes.length) element.classList.add(...classes);
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat().filter((child) => child || child === 0);

// Replaces a live part of the page, and keeps the keyboard's place in it.
export function fill(parent, ...children) {
  const controls = () => [...parent.querySelectorAll("a, button, [tabindex]")];
  const focused = controls().indexOf(document.activeElement);
  parent.replaceChildren(...present(children));
  controls()[focused]?.focus({ preventScroll: true });
}

export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), ...children);
export const link = (href, text) => h("a", { href }, text);
export const badge = (status) => h(`span.badge.${status}`, {}, status);

export function table(header, rows) {
  const head = h("thead", {}, h("tr", {}, header.map((title) => h("th", {}, title))));
  const body = rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell))));
  return h("div.scroll", { tabIndex: 0 }, h("table", {}, head, h("tbody", {}, body)));
}

export function number(value) {
  if (value === null || value === undefined) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e7)) return value.toExponential(2);
  return value.toLocaleString("en", Number.isInteger(value) ? {} : { maximumSignificantDigits: 3 });
}

export function progress({ progress: { done, total, fraction, seconds_left: left } }) {
  const time = left > 100 ? `${Math.round(left / 60)} min` : `${Math.ceil(left)} s`;
  const bar = h("progress", { value: fraction, ariaLabel: "Progress" });
  return h("span", {}, bar, h("small", {}, `${done}/${total} runs`, left ? `, ${time} left` : ""));
}

// A labelled control, with a place beside it for its error.
export function field(label, control, hint) {
  control.id = `field-${control.name}`;
  const error = h("span.error", { id: `${control.id}-error`, role: "alert" });
  control.setAttribute("aria-describedby", error.id);
  const caption = h("label", { htmlFor: control.id }, label);
  return h("div.field", {}, caption, control, hint && h("small", {}, hint), error);
}

export function setError(control, message = "") {
  control.ariaInvalid = String(Boolean(message));
  control.parentElement.querySelector(".error").textContent = message;
}

export function select(name, options) {
  const entries = Object.entries(options).map(([value, text]) => h("option", { value }, text));
  return h("select", { name }, entries);
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function title({ name, spec: { kind, problem } }) {
  return name || (problem.benchmark ? `${problem.benchmark}, D = ${problem.dim}` : `Untitled ${kind}`);
}
