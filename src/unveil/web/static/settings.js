// The form of settings.

import { byId, fromTemplate } from "./tools.js";

const form = byId("settings");
const LABELS = { derain: "Rain model", dehaze: "Haze model", upscale: "Model" };
const PURPOSES = {
  photo: "Everyday photos",
  aidn: "Clean, sharp originals",
  fast: "Quickest",
};

const tasks = () => new FormData(form).getAll("task");

/** The settings as the API's query. */
export function settings() {
  return new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
}

/** Offer the server's models and formats, and call `changed()` when the user settles on a change. */
export async function setUpSettings(options, changed) {
  form.addEventListener("input", show);
  form.addEventListener("change", ({ target }) => {
    // Something must be done, so the last task stays on.
    if (tasks().length) changed();
    else target.checked = true;
    show();
  });
  const { models, formats } = await options;
  for (const [task, names] of Object.entries(models)) {
    if (names.length > 1) addModels(task, names);
  }
  form.elements.format.append(...formats.map((name) => new Option(name.toUpperCase(), name)));
  show();
}

function addModels(task, names) {
  const field = fromTemplate("model");
  const [label, select] = field.children;
  field.dataset.task = task;
  label.textContent = LABELS[task];
  label.htmlFor = select.id = `${task}-model`;
  for (const name of names) {
    select.add(new Option(Object.hasOwn(PURPOSES, name) ? `${PURPOSES[name]} (${name})` : name, name));
  }
  byId("models").append(field);
}

function show() {
  for (const field of form.querySelectorAll("[data-task]")) {
    field.hidden = !tasks().includes(field.dataset.task);
    for (const control of field.querySelectorAll("input, select")) control.disabled = field.hidden;
  }
  const models = byId("models");
  models.hidden = [...models.children].every((field) => field.hidden);
  const { strength } = form.elements;
  const percent = `${Math.round(strength.value * 100)}%`;
  strength.disabled = tasks().every((task) => task === "upscale");
  strength.setAttribute("aria-valuetext", percent);
  byId("strength-shown").textContent = strength.disabled ? "for haze and rain" : percent;
}
