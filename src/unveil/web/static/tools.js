export const byId = (id) => document.getElementById(id);
export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** Writing the same words again would make a screen reader repeat them. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
