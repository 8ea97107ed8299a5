// Joins the page's parts: files come in, the queue works on them, and the rest shows it.

import { json, request, save } from "./api.js";
import { progressText, showList } from "./list.js";
import { Queue, stopped, unfinished } from "./queue.js";
import { settings, setUpSettings } from "./settings.js";
import { byId, setText } from "./tools.js";
import { showPicture } from "./viewer.js";

const options = json("options");
const queue = new Queue(settings, options, show);
const ready = () => queue.pictures.filter((picture) => picture.state === "done");

function show() {
  const { selected } = queue;
  const job = selected?.job;
  showList(queue);
  showPicture(selected).catch((error) => {
    // A job that is still running will say for itself what is wrong.
    const current = selected.job === job && selected.state === "done";
    if (current && error.name !== "AbortError") queue.reset([selected], "failed", error.message);
  });
  showState(selected);
  showResult(selected);
}

function showState(picture) {
  byId("welcome").hidden = Boolean(picture);
  byId("working").hidden = !unfinished(picture);
  byId("working").textContent = byId("working").hidden ? "" : progressText(picture);
  byId("problem").hidden = !stopped(picture);
  setText(byId("problem-text"), stopped(picture) ? (picture.error ?? "Cancelled.") : "");
}

function showResult(picture) {
  const job = picture?.job;
  const done = picture?.state === "done";
  setText(byId("summary"), done ? summary(job) : "");
  byId("download").disabled = !done;
  byId("notes").replaceChildren(
    ...(job?.notes ?? []).map((textContent) => Object.assign(document.createElement("li"), { textContent })),
  );
  // Between two jobs it keeps its room, so that the buttons above it stay where they are.
  byId("terminal").hidden = !job && !unfinished(picture);
  byId("terminal").style.visibility = job ? "" : "hidden";
  if (job) setText(byId("command"), job.command);

  const count = ready().length;
  const pending = queue.pictures.filter(unfinished).length;
  byId("archive").hidden = count + pending < 2;
  byId("archive").disabled = pending > 0;
  setText(byId("archive"), pending ? `${count} of ${count + pending} ready` : `Save all ${count} as a ZIP`);
}

function summary({ before, after, bytes }) {
  const sizes = new Set([before, after].map(({ width, height }) => `${width} × ${height}`));
  const weight = bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
  return `${[...sizes].join(" → ")} pixels, ${weight}`;
}

/** The server drops old results to make room. Saving those would fail without saying why. */
async function saveIfKept(pictures, path) {
  const checks = pictures.map((picture) =>
    request(`jobs/${picture.job.id}`).catch((error) => {
      queue.reset([picture], "failed", error.message);
      queue.select(picture);
    }),
  );
  if ((await Promise.all(checks)).every(Boolean)) save(path);
}

byId("download").onclick = () => saveIfKept([queue.selected], `jobs/${queue.selected.job.id}/result`);
byId("archive").onclick = () =>
  saveIfKept(ready(), `archive?${new URLSearchParams(ready().map(({ job }) => ["job", job.id]))}`);
byId("retry").onclick = () => queue.reset([queue.selected], "waiting");
byId("copy").onclick = ({ target }) => {
  // navigator.clipboard is missing on plain HTTP from another computer.
  getSelection().selectAllChildren(byId("command"));
  if (document.execCommand("copy")) target.textContent = "Copied";
  setTimeout(() => (target.textContent = "Copy"), 1500);
};

byId("browse").onclick = () => byId("files").click();
byId("files").onchange = ({ target }) => {
  queue.add(target.files);
  target.value = ""; // so that the same file can be picked again
};
addEventListener("paste", (event) => queue.add(event.clipboardData.files));
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") queue.add(event.dataTransfer.files);
  });
}

setUpSettings(options, () => {
  const again = (picture) => picture.state !== "cancelled" || picture === queue.selected;
  queue.reset(queue.pictures.filter(again), "waiting");
});
