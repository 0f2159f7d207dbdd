// Calls to the service. A refusal becomes an Error that keeps the problem's status and fields.

const UNREACHABLE = [502, 503, 504];
const READ_TIMEOUT = 120_000;

export async function request(path, { query = {}, ...options } = {}) {
  const url = new URL(path, location.origin);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value || value === 0) url.searchParams.append(name, value);
  }
  const response = await fetch(url, options).catch(() => null);
  if (response?.ok) return response;
  const problem = (await response?.json().catch(() => null)) ?? {};
  throw Object.assign(new Error(problem.detail ?? "The service cannot be reached. Try again when it is back."), {
    status: response?.status,
    fields: problem.errors,
    unreachable: !response || UNREACHABLE.includes(response.status),
  });
}

async function json(path, options) {
  const response = await request(path, options);
  return response.json().catch(() => {
    throw Object.assign(new Error("The service's answer was cut off. Try again."), { unreachable: true });
  });
}

export const get = (path, query) => json(path, { query, signal: AbortSignal.timeout(READ_TIMEOUT) });
export const remove = (path) => request(path, { method: "DELETE" });

export function post(path, document, query) {
  const headers = { "Content-Type": "application/json" };
  return json(path, { method: "POST", query, headers, body: JSON.stringify(document) });
}

export async function sendFile(path, file, query, accept) {
  // A browser will not send a file that has changed on disk, and makes it look like an outage.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${file.name} has changed or moved since you chose it. Choose it again.`);
    });
  const body = new FormData();
  body.append("file", file);
  try {
    return await request(path, { method: "POST", query, body, headers: { Accept: accept || "*/*" } });
  } catch (error) {
    // A refusal that comes in the middle of an upload looks like an outage too.
    if (error.status) throw error;
    await request("/livez");
    throw new Error(`The upload of ${file.name} broke off. It may be larger than the service takes.`);
  }
}

export async function submit(spec) {
  const { id } = await post("/experiments", spec);
  location.hash = `#/experiments/${id}`;
  return id;
}

export const isActive = ({ status }) => ["queued", "running"].includes(status);
