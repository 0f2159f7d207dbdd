// Draws the page that the address names. A page is a function that gives its `title` and `body`.

import { correctionForm } from "./forms/correction.js";
import { experimentForm } from "./forms/experiment.js";
import { isOffline, leavePage, LOADING, local, refresh } from "./kit/data.js";
import { drawWith, h, patch, redraw } from "./kit/dom.js";
import { button, trouble } from "./kit/widgets.js";
import { comparePage } from "./pages/compare.js";
import { datasetPage, datasetsPage } from "./pages/datasets.js";
import { experimentPage } from "./pages/experiment.js";
import { listPage } from "./pages/list.js";
import { mapPage } from "./pages/map.js";

const POLL_DELAY = 1000;
const PAGES = [
  [/^(?:\/page\/(\d{1,6})|\/experiments)?$/, listPage],
  [/^\/new$/, experimentForm],
  [/^\/correct$/, correctionForm],
  [/^\/experiments\/(\w+)$/, experimentPage],
  [/^\/maps\/(\w+)$/, mapPage],
  [/^\/datasets(?:\/page\/(\d{1,6}))?$/, datasetsPage],
  [/^\/datasets\/(\w+)$/, datasetPage],
  [/^\/compare(?:\/([\w,]+))?$/, comparePage],
];
const [main, alerts] = [document.querySelector("main"), document.getElementById("alerts")];
let address;

function page() {
  const path = location.hash.slice(1).replace(/\/$/, "");
  const [pattern, view] = (location.pathname === "/" && PAGES.find(([each]) => each.test(path))) || [];
  if (!view) return deadEnd("Page not found", "There is no page at this address.");
  try {
    return view(...path.match(pattern).slice(1));
  } catch (error) {
    if (error === LOADING) return { title: "Loading…" };
    if (error.status === 404) return deadEnd("Not found", "It has been deleted, or the address is wrong.");
    if (!error.status) reportError(error);
    return deadEnd("This page cannot be shown", error.message);
  }
}

function deadEnd(title, reason) {
  const home = h("a.button.primary", { href: "/#/" }, "Go to the experiments");
  return {
    title,
    body: h("section.card.empty", { key: "dead end" }, h("h1", {}, title), h("p.muted", {}, reason), home),
  };
}

function draw() {
  // A comparison writes its studies into the address, and stays the same page.
  const here = location.hash.replace(/^#\/compare\/.*/, "#/compare");
  if (address !== here) {
    address = here;
    leavePage();
    patch(main, []);
    main.focus({ preventScroll: true });
  }
  const [{ title, body }, state] = [page(), local("page")];
  document.title = `${title} · Semidual`;
  patch(main, [body]);
  patch(alerts, [
    isOffline() && trouble("The service cannot be reached. This page will catch up when it is back."),
    state.failure &&
      h(
        "div.row",
        {},
        trouble(state.failure),
        button("Dismiss", () => (state.failure = undefined)),
      ),
  ]);
}

drawWith(draw);
addEventListener("hashchange", redraw);
document.addEventListener("visibilitychange", refresh);
setInterval(() => document.hidden || refresh(), POLL_DELAY);
// A file that misses its target would otherwise replace the page, and the form with it.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.target.matches?.("input") || event.preventDefault());
}
