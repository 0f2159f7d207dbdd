// Moves a user's file with one map.

import { controls, dropzone, fields } from "../kit/controls.js";
import { h } from "../kit/dom.js";
import { download } from "../kit/downloads.js";
import { action, card } from "../kit/widgets.js";
import { formatChoice, move } from "./moving.js";
import { readingControls, sheetChoice } from "./reading.js";

const DIRECTIONS = { forward: "Source → target", inverse: "Target → source" };

// `state` has the `direction` and `t`, which the page's plot follows too.
export function moverCard(id, state) {
  const { slot } = state;
  async function send(chosen) {
    const { direction, t } = state;
    const moved = await move(`/maps/${id}/transport`, state, chosen, { direction, t }, `${direction}-t${t}`);
    if (moved) download(moved.blob, moved.name);
  }
  const take = ([file]) => send((state.slot = { id: "moved", file }));
  const slide = ({ target }) => (state.t = Number(target.value));
  const slider = h("input", { type: "range", id: "t", min: 0, max: 1, step: 0.01, value: state.t, oninput: slide });
  const invitation = slot
    ? h("strong", {}, slot.file.name)
    : "Drop a file, and get it back with its ids and other columns.";
  return card(
    "Move new rows",
    h(
      "div",
      {},
      h("div.row", {}, h("label", { for: "t" }, "t"), slider, h("output", { for: "t" }, state.t.toFixed(2))),
      h("small", {}, "How far rows go: 0 leaves them, and 1 is the whole way."),
    ),
    fields(controls(state).choice("direction", "Direction", DIRECTIONS), formatChoice(state)),
    dropzone("field-points", "Table", invitation, take, { error: slot?.failure }),
    slot && sheetChoice(slot),
    h("p", { role: "status", hidden: !slot?.outcome }, slot?.outcome),
    slot &&
      h(
        "div",
        {},
        action("Move it again", () => send(slot)),
      ),
    readingControls(state),
  );
}
