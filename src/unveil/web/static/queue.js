// The pictures on the page, and their way through the server, a few at a time.

import { BUSY, forget, json } from "./api.js";

const AT_ONCE = 2; // one is sent while another is worked on
const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export const unfinished = (picture) => ["waiting", "working"].includes(picture?.state);
export const stopped = (picture) => ["failed", "cancelled"].includes(picture?.state);

/**
 * Each picture is { file, state, job, error, attempt }. `job` is the server's latest word on it,
 * and `attempt` is a token that only the run which may still change the picture holds.
 */
export class Queue {
  pictures = [];
  selected = null;

  /** `settings()` gives the query for new jobs, and `changed()` is called after each change. */
  constructor(settings, options, changed) {
    Object.assign(this, { settings, options, changed });
  }

  add(files) {
    const added = [...files].map((file) => ({ file, state: "waiting" }));
    this.pictures.push(...added);
    this.select(added[0] ?? this.selected);
  }

  select(picture) {
    this.selected = picture;
    this.#advance();
  }

  /** Drop what was made of these pictures, and leave them "waiting", "cancelled" or "failed". */
  reset(pictures, state, error = null) {
    for (const picture of pictures) {
      if (picture.job) forget(picture.job);
      Object.assign(picture, { state, error, job: null, attempt: null });
    }
    this.#advance();
  }

  remove(picture) {
    const index = this.pictures.indexOf(picture);
    this.pictures.splice(index, 1);
    if (picture === this.selected) this.selected = this.pictures[index] ?? this.pictures.at(-1);
    this.reset([picture], "cancelled");
  }

  #advance() {
    let running = this.pictures.filter((picture) => picture.attempt).length;
    for (const picture of [this.selected, ...this.pictures]) {
      if (running < AT_ONCE && picture?.state === "waiting" && !picture.attempt) {
        running += 1;
        this.#run(picture);
      }
    }
    this.changed();
  }

  async #run(picture) {
    const attempt = (picture.attempt = Symbol());
    const wanted = () => picture.attempt === attempt;
    try {
      let job = await this.#send(picture.file, wanted);
      while (wanted()) {
        Object.assign(picture, { job, state: job.state, error: job.error });
        if (!unfinished(picture)) break;
        this.changed();
        job = await json(`jobs/${job.id}?wait=0.25`);
      }
      if (job && !wanted()) forget(job);
    } catch (error) {
      if (wanted()) Object.assign(picture, { state: "failed", error: error.message });
    }
    if (wanted()) picture.attempt = null;
    this.#advance();
  }

  /** An upload is never aborted, since the server might then keep a job that nobody knows of. */
  async #send(file, wanted) {
    await file.slice(0, 1).arrayBuffer().catch(() => {
      throw new Error(`${file.name} is a folder, or has moved. Add the pictures themselves.`);
    });
    const most = (await this.options).max_upload_bytes;
    if (file.size > most) {
      throw new Error(`${file.name} is over ${most / 1e6} MB. Use the unveil command for it.`);
    }
    while (wanted()) {
      const query = this.settings();
      query.set("name", file.name);
      try {
        return await json(`jobs?${query}`, { method: "POST", body: file });
      } catch (error) {
        if (error.status !== BUSY) throw error;
        await pause(1000);
      }
    }
  }
}
