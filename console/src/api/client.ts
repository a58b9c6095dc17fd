// The client of the public API. Its types are generated from docs/openapi.json.
import createClient from "openapi-fetch";

import { Store } from "../store";
import type { Diagnostic, ErrorBody, paths } from "./schema";
import { session } from "./session";

export const api = createClient<paths>({ baseUrl: new URL("..", location.href).href.replace(/\/$/, "") });

/** The last request got no answer from the server. */
export const isAway = new Store(false);

api.use({
  onRequest({ request }) {
    if (session.value) request.headers.set("X-Auth-Token", session.value.token);
  },
  onResponse({ request, response, schemaPath }) {
    const own = session.value;
    const isRefused = response.status === 401 && schemaPath !== "/sign_in";
    if (isRefused && own && !own.hasExpired && request.headers.get("X-Auth-Token") === own.token) {
      session.set({ ...own, hasExpired: true });
    }
  },
});

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 if there was no answer. */
    readonly status: number,
    readonly type = "",
    readonly diagnostics: Diagnostic[] = [],
  ) {
    super(message);
  }

  /** Whether the same request may succeed in a moment. */
  get mayPass(): boolean {
    return [0, 401, 429, 502, 503, 504].includes(this.status);
  }
}

export function asError(thrown: unknown): ApiError {
  return thrown instanceof ApiError
    ? thrown
    : new ApiError(thrown instanceof Error ? thrown.message : String(thrown), -1);
}

interface Answer<T> {
  data?: T;
  error?: unknown;
  response: Response;
}

/** The body of an answer. A refusal is thrown as an {@link ApiError}. */
export async function call<T>(sent: Promise<Answer<T>>): Promise<T> {
  const answer = await sent.catch((thrown: unknown) => {
    if (thrown instanceof DOMException && thrown.name === "AbortError") throw thrown;
    isAway.set(true);
    throw new ApiError("The server does not answer.", 0);
  });
  const { ok, status } = answer.response;
  // A proxy's refusal has another body.
  const details = (answer.error as Partial<ErrorBody> | undefined)?.error;
  isAway.set(status >= 502 && !details);
  if (ok) return answer.data as T;
  throw new ApiError(
    details?.message ?? `The server answered ${status}.`,
    status,
    details?.type,
    details?.diagnostics ?? [],
  );
}

/** The parameters of a path in the token's own project. */
export const OWN = { project: "-" };

export interface StackPath {
  project: string;
  stack: string;
  id: string;
}
