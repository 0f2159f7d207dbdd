// Sends a file to be moved, and names what comes back.

import { sendFile } from "../kit/api.js";
import { controls } from "../kit/controls.js";
import { count } from "../kit/words.js";
import { noteSheets, readingQuery } from "./reading.js";

const FORMATS = {
  csv: "text/csv",
  tsv: "text/tab-separated-values",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  parquet: "application/vnd.apache.parquet",
  json: "application/json",
  npy: "application/x-npy",
};

export function formatChoice(state) {
  const options = [["", "As it was sent"], ...Object.keys(FORMATS).map((suffix) => [suffix, `.${suffix}`])];
  return controls(state).choice("format", "Output format", options);
}

// Gives the moved `blob`, and its `name` with `tag` before the suffix. The slot gets the `outcome`
// in words, or else the `failure`.
export async function move(path, state, slot, query, tag) {
  const { format } = state;
  const reading = readingQuery(state, slot);
  reading.columns ||= slot.columns;
  Object.assign(slot, { outcome: "Moving…", failure: undefined });
  try {
    const response = await sendFile(path, slot.file, { ...reading, ...query }, FORMATS[format]);
    const [, stem, suffix] = slot.file.name.match(/^(.*?)(?:\.(\w+))??(?:\.gz)?$/is);
    const [blob, name] = [await response.blob(), `${stem}.${tag}.${format || suffix || "csv"}`];
    slot.outcome = [`Saved as ${name}.`, ...remarks(response.headers, query)].join(" ");
    return { blob, name };
  } catch (error) {
    noteSheets(slot, error);
    Object.assign(slot, { outcome: undefined, failure: error.message });
    return undefined;
  }
}

function remarks(headers, { t }) {
  const names = (header) => (headers.get(header) ?? "").split(",").map(decodeURIComponent).join(", ");
  const [outside, dropped] = ["X-Points-Outside", "X-Dropped-Rows"].map((header) => Number(headers.get(header)));
  const [columns, sheets, failed] = ["X-Columns-Outside", "X-Sheets-Left-Out", "X-Batches-Failed"].map(names);
  return [
    t !== 0 &&
      outside &&
      `Far outside the rows that the map learned from, so less sure: ${count(outside, "row")}${columns && `, in ${columns}`}.`,
    dropped && `Skipped for an unreadable cell: ${count(dropped, "row")}.`,
    sheets && `The workbook's other sheets were left out: ${sheets}.`,
    failed && `These batches have no map, so their values are left empty: ${failed}.`,
  ].filter(Boolean);
}
