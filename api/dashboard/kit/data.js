// What views know. They ask for it each time that they are drawn, and are drawn again when it comes.

import { get } from "./api.js";
import { redraw } from "./dom.js";

export const LOADING = Symbol("loading");
const RETRY_DELAY = 1000;
const waitingForService = new Set();
let visit = new Map();
let clock = 0;

export const isOffline = () => waitingForService.size > 0;

export function leavePage() {
  visit = new Map();
}

// Makes every `live` answer stale.
export function refresh() {
  clock += 1;
  redraw();
}

// State that lasts until the page is left.
export function local(name, initial = {}) {
  if (!visit.has(name)) visit.set(name, initial);
  return visit.get(name);
}

// Gives `answer` the `value` or the `error` of `fetcher`, anew for each `version`. One call runs
// at a time, so none overtakes another, and the last value stays while the next is `pending`.
export function ask(answer, version, fetcher) {
  const wanted = JSON.stringify([version]);
  if (answer.pending || answer.version === wanted) return answer;
  answer.version = wanted;
  answer.pending = patiently(fetcher)
    .then(
      (value) => ({ value }),
      (error) => ({ error }),
    )
    .then(({ value, error }) => {
      Object.assign(answer, { value, error, pending: undefined });
      redraw();
    });
  return answer;
}

export const load = (path, version) => ask(local(path), version, () => get(path));

// Polled, since a browser has only six connections to a host, and a stream would keep one.
export const live = (path) => load(path, clock);

// The value of something that changes only as an experiment's runs begin and end.
export const loadResult = ({ status, progress }, path) => load(path, [status, progress.done]).value;

// The value of an answer without which there is no page.
export function need({ value, error }) {
  if (value === undefined) throw error ?? LOADING;
  return value;
}

async function patiently(fetcher) {
  try {
    for (;;) {
      try {
        return await fetcher();
      } catch (error) {
        if (!error.unreachable) throw error;
      }
      waitingForService.add(fetcher);
      redraw();
      await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY));
    }
  } finally {
    waitingForService.delete(fetcher);
  }
}
