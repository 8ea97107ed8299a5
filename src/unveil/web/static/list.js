// The strip of pictures, each with its name, progress and a button to cancel or remove it.

import { view } from "./api.js";
import { unfinished } from "./queue.js";
import { byId, fromTemplate } from "./tools.js";

const list = byId("pictures");
const rows = new Map();

/** A few words on how far a picture has come. */
export function progressText({ state, job }) {
  if (state === "working") return `Working… ${Math.floor(job.progress * 100)}%`;
  if (state === "done") return `Ready in ${job.seconds.toFixed(1)} s`;
  return { waiting: "Waiting…", cancelled: "Cancelled", failed: "Failed" }[state];
}

export function showList(queue) {
  const present = new Set(queue.pictures);
  for (const [picture, row] of rows) {
    if (present.has(picture)) continue;
    URL.revokeObjectURL(row.querySelector("img").src);
    row.remove();
    rows.delete(picture);
  }
  list.hidden = !present.size;
  for (const picture of present) {
    if (!rows.has(picture)) rows.set(picture, addRow(picture, queue));
    showRow(rows.get(picture), picture, picture === queue.selected);
  }
}

function addRow(picture, queue) {
  const row = fromTemplate("picture");
  const [choose, dismiss, progress] = row.children;
  row.querySelector(".name").textContent = choose.title = choose.ariaLabel = picture.file.name;
  progress.ariaLabel = `Progress of ${picture.file.name}`;
  choose.onclick = () => queue.select(picture);
  dismiss.onclick = () => {
    if (unfinished(picture)) return queue.reset([picture], "cancelled");
    queue.remove(picture);
    (rows.get(queue.selected)?.firstElementChild ?? byId("files")).focus();
  };
  return list.appendChild(row);
}

function showRow(row, picture, selected) {
  const [choose, dismiss, progress] = row.children;
  const { job, file } = picture;
  row.dataset.state = picture.state;
  row.querySelector(".state").textContent = choose.ariaDescription = progressText(picture);
  if (selected && choose.ariaCurrent !== "true") {
    list.scrollLeft = row.offsetLeft - list.offsetLeft - (list.clientWidth - row.clientWidth) / 2;
  }
  choose.ariaCurrent = String(selected);
  dismiss.title = unfinished(picture) ? "Cancel" : "Remove";
  dismiss.ariaLabel = `${dismiss.title} ${file.name}`;
  progress.hidden = !unfinished(picture);
  progress.value = job?.progress ?? 0;

  const thumbnail = row.querySelector("img");
  if (job && thumbnail.hidden && thumbnail.dataset.job !== job.id) {
    thumbnail.dataset.job = job.id;
    // If the file is at fault, its job will say so.
    view(thumbnail, job, "before", { size: 160 }).catch(() => {});
  }
}
