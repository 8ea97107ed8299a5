// One side of the comparison: a view of the whole picture, under a sharper one of the part in sight.

import { view } from "./api.js";
import { byId, clamp } from "./tools.js";

const OVERVIEW = 2560;
const LARGEST_VIEW = 4096;

export class Layer {
  #job = null;
  #box = null;
  #asked = "";
  #loading = new AbortController();
  #sharpening = new AbortController();
  #part = [0, 0, 1, 1]; // of the detail: left, top, width and height, as shares of the picture

  /** `side` is "before" or "after", and `drawn()` is called when there is something new to place. */
  constructor(side, drawn) {
    Object.assign(this, { side, drawn });
    [this.overview, this.detail] = byId(side).children;
  }

  get empty() {
    return this.overview.hidden;
  }

  clear() {
    this.#loading.abort();
    this.#sharpening.abort();
    this.#job = null;
    this.#asked = "";
    this.overview.hidden = this.detail.hidden = true;
  }

  /** What is there stays until the job's picture has come, so that a change does not flicker. */
  async load(job) {
    if (job.id === this.#job?.id) return;
    this.#job = job;
    if (this.side === "before" && !this.empty) return;
    this.#loading.abort();
    this.#loading = new AbortController();
    try {
      await view(this.overview, job, this.side, { size: OVERVIEW }, this.#loading.signal);
    } catch (error) {
      if (this.#job === job) this.clear(); // so that the next call tries again
      throw error;
    }
    this.#sharpening.abort();
    this.#asked = "";
    this.detail.hidden = true;
    this.drawn();
  }

  /** Lay the picture over `box`: left, top, width and height in the frame's CSS pixels. */
  place(box) {
    this.#box = box;
    for (const [img, [x, y, w, h]] of [[this.overview, [0, 0, 1, 1]], [this.detail, this.#part]]) {
      img.style.left = `${box.left + x * box.width}px`;
      img.style.top = `${box.top + y * box.height}px`;
      img.style.width = `${w * box.width}px`;
      img.style.height = `${h * box.height}px`;
    }
  }

  /** Fetch the part that `frame` shows, if the overview has too few pixels for it. */
  sharpen(frame) {
    if (this.empty) return;
    const box = this.#box;
    const { width, height } = this.#job[this.side];
    const density = (box.width * devicePixelRatio) / width;
    if (width * Math.min(density, 1) <= this.overview.naturalWidth) return;

    const span = (start, shown, room, pixels) => {
      const first = clamp(Math.floor((-start / shown) * pixels), 0, pixels - 1);
      return [first, clamp(Math.ceil(((room - start) / shown) * pixels), first + 1, pixels) - first];
    };
    const [left, across] = span(box.left, box.width, frame.clientWidth, width);
    const [top, down] = span(box.top, box.height, frame.clientHeight, height);
    // The server shrinks by a whole factor, so it may give as little as half of `size`.
    const size = Math.min(Math.ceil(2 * Math.max(across, down) * density), LARGEST_VIEW);
    const query = { left, top, width: across, height: down, size };
    const asked = JSON.stringify(query);
    if (asked === this.#asked) return;
    this.#asked = asked;
    this.#sharpening.abort();
    this.#sharpening = new AbortController();
    view(this.detail, this.#job, this.side, query, this.#sharpening.signal).then(
      () => {
        this.#part = [left / width, top / height, across / width, down / height];
        this.place(this.#box);
      },
      () => {
        if (this.#asked === asked) this.#asked = ""; // the overview stays until the next try
      },
    );
  }
}
