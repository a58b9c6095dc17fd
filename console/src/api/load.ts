// Loading data and doing things, with their pending and failed states.
import { useEffect, useRef, useState } from "preact/hooks";

import { type ApiError, asError } from "./client";
import { session } from "./session";

export interface Loaded<T> {
  data?: T;
  error?: ApiError;
  reload: () => void;
}

export function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Waits before a request is tried again: ever longer, and for as long as the user is signed out. */
export async function backOff(failures: number, signal: AbortSignal): Promise<void> {
  do await pause(Math.min(4000, 250 * 2 ** failures));
  while (session.value?.hasExpired && !signal.aborted);
}

/**
 * Loads what `key` names. It is loaded again when `version` changes, and meanwhile the old data stays.
 * One load runs at a time, and a slow one is followed by a rest, so that a stream of changes costs little.
 */
export function useLoad<T>(key: string, load: (signal: AbortSignal) => Promise<T>, version: unknown = 0): Loaded<T> {
  const [state, setState] = useState<{ key: string; data?: T; error?: ApiError }>({ key });
  const latest = useRef({ load, refresh: () => {} });
  latest.current.load = load;

  useEffect(() => {
    const control = new AbortController();
    const { signal } = control;
    let [isStale, isBusy, failures] = [false, false, 0];
    const attempt = async (): Promise<void> => {
      const began = performance.now();
      try {
        const data = await latest.current.load(signal);
        if (!signal.aborted) setState({ key, data });
        failures = 0;
        if (isStale) await pause(Math.max(200, 2 * (performance.now() - began)));
      } catch (thrown) {
        if (signal.aborted) return;
        const error = asError(thrown);
        setState((old) => ({ key, error, data: old.key === key && error.mayPass ? old.data : undefined }));
        isStale ||= error.mayPass;
        if (isStale) await backOff(failures++, signal);
      }
    };
    latest.current.refresh = async () => {
      isStale = true;
      if (isBusy) return;
      isBusy = true;
      while (isStale && !signal.aborted) {
        isStale = false;
        await attempt();
      }
      isBusy = false;
    };
    return () => control.abort();
  }, [key]);
  useEffect(() => latest.current.refresh(), [key, version]);

  return { ...(state.key === key && state), reload: () => latest.current.refresh() };
}

/**
 * Sends a long poll again and again, until it gives false. It is given the seconds to wait for news,
 * which after a failure are none, so that the server's return is noticed. A hidden tab sends none, since a browser
 * has only a few connections to a server for all of its tabs.
 */
export function usePoll(
  key: string,
  poll: (signal: AbortSignal, wait: number) => Promise<boolean>,
): ApiError | undefined {
  const [failed, setFailed] = useState<{ key: string; error: ApiError }>();
  const [isShown, setShown] = useState(true);
  const latest = useRef(poll);
  latest.current = poll;

  useEffect(() => {
    const note = (): void => setShown(!document.hidden);
    document.addEventListener("visibilitychange", note);
    return () => document.removeEventListener("visibilitychange", note);
  }, []);
  useEffect(() => {
    const control = new AbortController();
    const { signal } = control;
    void (async () => {
      for (let [goesOn, failures] = [isShown, 0]; goesOn && !signal.aborted;) {
        try {
          goesOn = (await latest.current(signal, failures > 0 ? 0 : 45)) && !document.hidden;
          setFailed(undefined);
          failures = 0;
        } catch (thrown) {
          if (signal.aborted) return;
          const error = asError(thrown);
          setFailed({ key, error });
          goesOn = error.mayPass || error.status >= 500;
          await backOff(failures++, signal);
        }
        if (document.hidden) setShown(false);
      }
    })();
    return () => control.abort();
  }, [key, isShown]);
  return failed?.key === key ? failed.error : undefined;
}

export interface Action {
  run: (work: () => Promise<unknown>) => void;
  isBusy: boolean;
  error?: ApiError;
}

/** For something that the user sets off. It is never sent twice by itself. */
export function useAction(): Action {
  const [state, setState] = useState<{ isBusy: boolean; error?: ApiError }>({ isBusy: false });
  const isRunning = useRef(false);
  const run = (work: () => Promise<unknown>): void => {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    void work()
      .then(() => undefined, asError)
      .then((error) => {
        isRunning.current = false;
        setState({ isBusy: false, error });
      });
  };
  return { run, ...state };
}

/** A value, once it has stopped changing. */
export function useSettled<T>(value: T, milliseconds: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value, milliseconds]);
  return settled;
}
