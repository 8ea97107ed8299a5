// Before and after, with a divider, zoom and pan.

import { Layer } from "./layer.js";
import { stopped } from "./queue.js";
import { byId, clamp } from "./tools.js";

const STEP = 1.5;
const MOST_ZOOM = 8;
const [viewer, frame, divider] = ["viewer", "frame", "divider"].map(byId);
const before = new Layer("before", draw);
const after = new Layer("after", draw);

let picture = null;
let size = null; // of the result, in its pixels
let zoom = 1; // 1 fits the frame
let centre = [0.5, 0.5]; // the point in the middle of the frame, as shares of the picture
let resting;

/** Show a picture of the queue as far as it has come. Rejects if the server cannot draw it. */
export async function showPicture(next) {
  if (next !== picture) {
    [picture, size, zoom] = [next, null, 1];
    before.clear();
  }
  if (!size || stopped(picture)) after.clear();
  size = picture?.job?.after ?? size;
  draw();
  if (!picture?.job || stopped(picture)) return;
  await Promise.all([before.load(picture.job), picture.state === "done" && after.load(picture.job)]);
}

const fitted = () => Math.min(frame.clientWidth / size.width, frame.clientHeight / size.height);
const actualSize = () => 1 / (fitted() * devicePixelRatio);

/** Where the picture lies in the frame, in CSS pixels. */
function box() {
  const [width, height] = [size.width, size.height].map((side) => side * fitted() * zoom);
  const left = frame.clientWidth / 2 - centre[0] * width;
  return { left, top: frame.clientHeight / 2 - centre[1] * height, width, height };
}

function draw() {
  clearTimeout(resting);
  viewer.hidden = before.empty;
  if (viewer.hidden) return;
  const { width, height } = box();
  centre = [frame.clientWidth / width, frame.clientHeight / height].map((seen, axis) =>
    seen >= 1 ? 0.5 : clamp(centre[axis], seen / 2, 1 - seen / 2),
  );
  before.place(box());
  after.place(box());
  frame.classList.toggle("zoomed", zoom > 1);
  viewer.style.setProperty("--split", `${divider.value}%`);
  byId("comparison").hidden = after.empty;
  byId("zoom-level").textContent = `${Math.round((zoom / actualSize()) * 100)}%`;
  resting = setTimeout(() => [after, before].forEach((layer) => layer.sharpen(frame)), 150);
}

function pan(right, down) {
  const { width, height } = box();
  centre = [centre[0] - right / width, centre[1] - down / height];
}

/** Zoom, keeping still the point that lies `x` and `y` CSS pixels from the frame's middle. */
function zoomTo(wanted, [x, y] = [0, 0]) {
  pan(-x, -y);
  zoom = clamp(wanted, Math.min(1, actualSize()), Math.max(1, MOST_ZOOM / fitted()));
  pan(x, y);
  draw();
}

function position({ clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [clientX - left - width / 2, clientY - top - height / 2];
}

const pointers = new Map();

/** One pointer moves the picture, or the divider if the picture fits. Two pinch. */
function drag(event) {
  const from = pointers.get(event.pointerId);
  if (!from) return;
  const to = position(event);
  pointers.set(event.pointerId, to);
  const other = [...pointers.values()].find((point) => point !== to);
  if (other) {
    const reach = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    return zoomTo((zoom * reach(to)) / reach(from), other);
  }
  if (zoom > 1) pan(to[0] - from[0], to[1] - from[1]);
  else divider.value = 50 + (100 * to[0]) / frame.clientWidth;
  draw();
}

frame.onpointerdown = (event) => {
  if (event.button !== 0) return;
  frame.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, position(event));
};
frame.onpointermove = drag;
frame.onpointerup = frame.onpointercancel = (event) => pointers.delete(event.pointerId);
frame.ondblclick = (event) => zoomTo(zoom > 1 ? 1 : Math.max(actualSize(), 2), position(event));
frame.onwheel = (event) => {
  event.preventDefault();
  // A trackpad's pinch comes as a wheel with Ctrl held, in much smaller steps.
  const turn = clamp(event.deltaY * (event.ctrlKey ? 5 : 1), -120, 120);
  zoomTo(zoom * Math.exp(-turn / 400), position(event));
};

const KEYS = {
  "+": () => zoomTo(zoom * STEP),
  "=": () => zoomTo(zoom * STEP),
  "-": () => zoomTo(zoom / STEP),
  0: () => zoomTo(1),
  1: () => zoomTo(actualSize()),
  ArrowLeft: () => pan(80, 0),
  ArrowRight: () => pan(-80, 0),
  ArrowUp: () => pan(0, 80),
  ArrowDown: () => pan(0, -80),
};
frame.onkeydown = (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
  draw();
};
byId("zoom-in").onclick = KEYS["+"];
byId("zoom-out").onclick = KEYS["-"];
byId("zoom-fit").onclick = KEYS[0];
byId("zoom-actual").onclick = KEYS[1];
divider.oninput = draw;
new ResizeObserver(draw).observe(frame);
