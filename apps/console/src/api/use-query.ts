import type { Input, Output, RouteName } from "@ferrymq/admin/api";
import { useEffect, useState } from "preact/hooks";
import { isChanging, revision } from "./changes.ts";
import { ApiError, call, UNREACHABLE } from "./client.ts";

export const LIVE_MS = 2000;
/** For what costs the broker more to work out. */
export const SLOW_MS = 5000;
export const ONCE = Number.POSITIVE_INFINITY;
/** A list of a million takes the broker seconds. The next poll waits this many times as long as the last took. */
const REST_PER_WORK = 5;
const LONGEST_REST_MS = 30_000;

export interface Loaded<Data> {
  readonly data?: Data;
  readonly error?: Error;
  /** `data` still belongs to an earlier request, such as the last search text. */
  readonly isStale: boolean;
}

export function useQuery<Name extends RouteName>(
  name: Name,
  input: Input<Name>,
  everyMs = LIVE_MS,
): Loaded<Output<Name>> {
  return useLoaded([name, input], (abort) => call(name, input, abort), everyMs);
}

/** Loads when `question` changes, after each change, and every so often while the tab is on view. */
export function useLoaded<Data>(
  question: unknown,
  load: (abort: AbortSignal) => Promise<Data>,
  everyMs: number,
): Loaded<Data> {
  const key = JSON.stringify(question);
  const [answer, setAnswer] = useState<{ key?: string; data?: Data; error?: Error }>({});

  useEffect(() => {
    const stopper = new AbortController();
    let timer: number | undefined;

    const refresh = async (): Promise<void> => {
      const askedAt = performance.now();
      try {
        const data = await load(stopper.signal);
        if (!stopper.signal.aborted) setAnswer({ key, data });
      } catch (error) {
        if (stopper.signal.aborted) return;
        // The last figures stay on view while the broker is away; the shell says that they are old.
        const isAway = error instanceof ApiError && error.code === UNREACHABLE;
        setAnswer((last) => ({ key, error: error as Error, data: isAway && last.key === key ? last.data : undefined }));
      }
      const restMs = Math.min(LONGEST_REST_MS, (performance.now() - askedAt) * REST_PER_WORK);
      if (everyMs !== ONCE && !stopper.signal.aborted) timer = setTimeout(poll, Math.max(everyMs, restMs));
    };
    const poll = (): void => {
      if (document.hidden || isChanging()) timer = setTimeout(poll, LIVE_MS / 4);
      else void refresh();
    };

    void refresh();
    return () => {
      stopper.abort();
      clearTimeout(timer);
    };
  }, [key, everyMs, revision.value]);

  return { data: answer.data, error: answer.error, isStale: answer.key !== key };
}
