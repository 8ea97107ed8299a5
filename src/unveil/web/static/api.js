// The server's HTTP API.

export const BUSY = 503;

/** The response, or an Error that has the server's own words and its `status`. */
export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("unveil did not answer. Check that it is still running, then try again.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export async function json(path, options) {
  return (await request(path, options)).json();
}

/** Cancel a job and delete its files. It does no harm if they have gone already. */
export function forget(job) {
  return request(`jobs/${job.id}`, { method: "DELETE" }).catch(() => {});
}

/** Fill an <img> with a view of a job's "before" or "after" picture, once it can be drawn. */
export async function view(img, job, side, query, signal) {
  const path = `jobs/${job.id}/${side}.png?${new URLSearchParams(query)}`;
  const next = new Image();
  next.src = URL.createObjectURL(await (await request(path, { signal })).blob());
  await next.decode();
  URL.revokeObjectURL(signal?.aborted ? next.src : img.src);
  signal?.throwIfAborted();
  img.src = next.src;
  img.hidden = false;
}

/** Have the browser save what the API gives at `path`. */
export function save(path) {
  Object.assign(document.createElement("a"), { href: `api/${path}`, download: "" }).click();
}
