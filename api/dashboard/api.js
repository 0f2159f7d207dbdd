// Calls to the service. A refusal becomes an Error that keeps the problem's fields.

export async function request(path, options) {
  const response = await fetch(new URL(path, location.origin), options);
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(problem.detail), { fields: problem.errors ?? [] });
}

export const get = async (path) => (await request(path)).json();

export async function post(path, document) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(document) })).json();
}

export function sendFile(path, file, query = {}) {
  const body = new FormData();
  body.append("file", file);
  return request(`${path}?${new URLSearchParams(query)}`, { method: "POST", body });
}

export async function submit(spec) {
  location.hash = `#/experiments/${(await post("/experiments", spec)).id}`;
}

export const isActive = (experiment) => ["queued", "running"].includes(experiment.status);
