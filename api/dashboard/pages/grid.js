// A study's error for each pair of network widths.

import { loadResult } from "../kit/data.js";
import { h } from "../kit/dom.js";
import { csvButton } from "../kit/downloads.js";
import { plot } from "../kit/plot.js";
import { card, link, muted, split, table } from "../kit/widgets.js";
import { number, title } from "../kit/words.js";
import { gridFigure } from "./figures.js";

const KEYS = ["potential_width", "map_width", "error", "l2_uvp"];

export function gridView(experiment) {
  const cells = loadResult(experiment, `/experiments/${experiment.id}/approximation`)?.cells;
  if (!cells?.length) return null;
  const values = (cell) => KEYS.map((key) => cell[key]);
  const row = (cell) => [...values(cell).map(number), link(`#/maps/${cell.map_ids[0]}`, "Open")];
  return split(
    card("L2-UVP (%) against network widths", plot(gridFigure, cells), muted("Click a cell to open its map.")),
    card(
      "Cells",
      table(["Potential", "Map", "Error", "L2-UVP %", ""], cells, row),
      h("div", {}, csvButton([KEYS, ...cells.map(values)], [title(experiment), "widths"])),
    ),
  );
}
