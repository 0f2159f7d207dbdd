// A long listing, one page at a time.

import { live, need } from "./data.js";
import { h } from "./dom.js";
import { link } from "./widgets.js";

const SIZE = 25;

// The items on a page of the listing at `path`, and links to its neighbours under `address`.
export function paged(path, address, number = "0") {
  const page = Number(number);
  const { items, total } = need(live(`${path}?limit=${SIZE}&offset=${SIZE * page}`));
  const last = Math.max(Math.ceil(total / SIZE) - 1, 0);
  const links = h(
    "div.row",
    {},
    page > last && h("span", {}, "The list does not reach this far."),
    page > 0 && link(`${address}/page/${Math.min(page - 1, last)}`, "← Newer"),
    page < last && link(`${address}/page/${page + 1}`, "Older →"),
  );
  return { items, total, links };
}
