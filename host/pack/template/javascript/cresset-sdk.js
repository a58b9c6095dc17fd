// A thin layer over Cresset's contract: requests that survive a lost answer, and waits.

import * as cloud from "cresset:plugin/cloud@1.0.0";
import * as context from "cresset:plugin/context@1.0.0";

const RESENDS = 5;

/** Throw it to fail the action with this sentence. */
export function failure(message, code = "failed") {
  return Object.assign(new Error(message), { payload: { code, message } });
}

/** Wraps an interface, so that anything else that it throws fails the action with its trace. */
export function exported(functions) {
  const guard = (run) => (...given) => {
    try {
      return run(...given);
    } catch (error) {
      if (error?.payload) throw error;
      context.log("error", `${error}\n${error?.stack ?? ""}`);
      throw failure(String(error));
    }
  };
  return Object.fromEntries(Object.entries(functions).map(([name, run]) => [name, guard(run)]));
}

/** One of the facts that wit/imports.wit lists. */
export const fact = (name) => JSON.parse(context.fact(name));

/** The id of the resource's object, or the empty text if it has none. */
export const physicalId = () => fact("physical-id") ?? "";

export const outcome = (attributes, reference) => ({ reference, attributes: JSON.stringify(attributes) });

/** Sends a request once, and gives the answer's JSON. A 404 fails with `not-found`. */
export function call(service, method, path, fields) {
  const body = fields === undefined ? undefined : new TextEncoder().encode(JSON.stringify(fields));
  const answer = cloud.send({ service, method, path, query: [], headers: [], body });
  const text = new TextDecoder().decode(answer.body);
  if (answer.status < 200 || answer.status >= 300) {
    const message = `${service} answered ${answer.status} to ${method} ${path}: ${text.slice(0, 500)}`;
    throw failure(message, answer.status === 404 ? "not-found" : "failed");
  }
  return text ? JSON.parse(text) : null;
}

/**
 * Sends a write, again if its answer is lost and it has had no effect.
 * `look` gives null while the effect is not there, and else what stands for the answer.
 */
export function ensure(send, look) {
  for (let attempt = 0; attempt < RESENDS; attempt++) {
    try {
      return send();
    } catch (error) {
      if (error.payload?.code !== "in-doubt") throw error;
    }
    const found = awaitLanding(look, attempt);
    cloud.settle();
    if (found !== null) return found;
  }
  return send();
}

/** Sends a write that does no harm twice, until it is answered. */
export const repeat = (send) => ensure(send, () => null);

function awaitLanding(look, first) {
  for (let attempt = first; ; attempt++) {
    context.sleep(BigInt(100 << Math.min(attempt, 5)));
    // Asked before the look, which could otherwise miss what lands at the last moment.
    const mayLand = fact("may-land");
    const found = look() ?? null;
    if (found !== null || !mayLand) return found;
  }
}

function unlessGone(send) {
  try {
    return send();
  } catch (error) {
    if (error.payload?.code !== "not-found") throw error;
    return null;
  }
}

/** A collection, as `objects` in the manifest declares it under this name. */
export class Kind {
  constructor({ name, service, path, envelope, idField = "id" }) {
    Object.assign(this, { name, service, path, envelope, idField });
  }

  /**
   * Makes the resource's object exactly once. Its id becomes the physical id.
   * `fields` is given a marker, which must go in a text field that lists show.
   */
  create(fields) {
    const marker = cloud.marker(this.name);
    const body = this.#wrap(fields(marker));
    const post = () => String(this.#open(call(this.service, "POST", this.path, body))[this.idField]);
    const id = ensure(post, () => cloud.findMarked(this.name, marker));
    context.setPhysicalId(id);
    return id;
  }

  /** The object, or null if it is gone. */
  get(id) {
    return id ? unlessGone(() => this.#open(this.#call("GET", id))) : null;
  }

  update(id, fields, method = "PUT") {
    repeat(() => this.#call(method, id, this.#wrap(fields)));
  }

  /** Gives the object once its status is one of `ready`. */
  wait(id, { ready, failed, field = "status" }) {
    const condition = { in: { kind: this.name, id, field: `/${field}`, values: [...ready, ...failed] } };
    const body = JSON.parse(cloud.wait(JSON.stringify(condition), undefined))[id];
    const status = body === null ? "gone" : body[field];
    if (!ready.includes(status)) throw failure(`the ${this.name} ${id} is ${status}`);
    return body;
  }

  /** Deletes the resource's objects of this kind, and waits until they are gone. */
  deleteOwned() {
    for (const { kind, id } of context.ledger().reverse()) {
      if (kind !== this.name) continue;
      repeat(() => unlessGone(() => this.#call("DELETE", id)));
      cloud.wait(JSON.stringify({ gone: { kind, id } }), undefined);
      context.release(kind, id);
    }
  }

  #call(method, id, body) {
    return call(this.service, method, `${this.path}/${encodeURIComponent(id)}`, body);
  }

  #wrap(fields) {
    return this.envelope ? { [this.envelope]: fields } : fields;
  }

  #open(body) {
    return this.envelope ? body[this.envelope] : body;
  }
}
