// Chooses the view for the address. A view stops its work when its signal is aborted.

import { h } from "./dom.js";
import { showExperiment } from "./experiment.js";
import { showForm } from "./form.js";
import { showList } from "./list.js";
import { showMap } from "./map.js";

const VIEWS = { new: showForm, experiments: showExperiment, maps: showMap };
const alert = document.getElementById("alert");
let current;

async function route() {
  current?.abort();
  current = new AbortController();
  alert.hidden = true;
  const [, view, id = ""] = location.hash.split("/");
  const main = h("main", { tabIndex: -1 });
  document.querySelector("main").replaceWith(main);
  main.focus({ preventScroll: true });
  const show = Object.hasOwn(VIEWS, view) ? VIEWS[view] : showList;
  await show(main, encodeURIComponent(id), current.signal);
}

addEventListener("unhandledrejection", ({ reason }) => {
  alert.textContent = reason.message;
  alert.hidden = false;
});
addEventListener("hashchange", route);
route();
