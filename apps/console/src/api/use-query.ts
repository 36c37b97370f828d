import type { Input, Output, RouteName } from "@ferrymq/admin/api";
import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { isChanging, revision } from "./changes.ts";
import { call, NoAnswerError } from "./client.ts";

export const LIVE_MS = 2000;
/** For what costs the broker more to work out. */
export const SLOW_MS = 5000;
export const ONCE = Number.POSITIVE_INFINITY;
/** A list of a million takes the broker seconds. The next poll waits this many times as long as the last took. */
const REST_PER_WORK = 5;
const LONGEST_REST_MS = 30_000;

/** How many things on view are as last heard, because their refresh got no answer. */
export const outdatedCount = signal(0);

interface Answer<Data> {
  readonly key?: string;
  readonly data?: Data;
  /** When `data` came. */
  readonly at?: number;
  readonly error?: Error;
}

export interface Loaded<Data> extends Omit<Answer<Data>, "key"> {
  /** `data` still belongs to an earlier request, such as the last search text. */
  readonly isSuperseded: boolean;
  reload(): void;
}

export function useQuery<Name extends RouteName>(
  name: Name,
  input: Input<Name>,
  everyMs = LIVE_MS,
): Loaded<Output<Name>> {
  // The status goes on during a change, since it is what shows that the broker has hung.
  const mustWait = name === "getStatus" ? () => false : isChanging;
  return useLoaded([name, input], (abort) => call(name, input, abort), everyMs, mustWait);
}

/** Loads when `question` changes, after each change, every so often while the tab is on view, and until it is answered. */
export function useLoaded<Data>(
  question: unknown,
  load: (abort: AbortSignal) => Promise<Data>,
  everyMs: number,
  mustWait = isChanging,
): Loaded<Data> {
  const key = JSON.stringify(question);
  const [answer, setAnswer] = useState<Answer<Data>>({});
  const [reloads, setReloads] = useState(0);

  useEffect(() => {
    const stopper = new AbortController();
    let timer: number | undefined;

    const refresh = async (): Promise<void> => {
      const askedAt = performance.now();
      let restMs = everyMs;
      try {
        const data = await load(stopper.signal);
        if (stopper.signal.aborted) return;
        setAnswer({ key, data, at: Date.now() });
        restMs = Math.max(everyMs, Math.min(LONGEST_REST_MS, (performance.now() - askedAt) * REST_PER_WORK));
      } catch (error) {
        if (stopper.signal.aborted) return;
        const isAway = error instanceof NoAnswerError;
        setAnswer((last) => ({ ...(isAway && last.key === key && last), key, error: error as Error }));
        if (isAway) restMs = LIVE_MS;
      }
      if (restMs !== ONCE) timer = setTimeout(poll, restMs);
    };
    const poll = (): void => {
      if (document.hidden || mustWait()) timer = setTimeout(poll, LIVE_MS / 4);
      else void refresh();
    };

    void refresh();
    return () => {
      stopper.abort();
      clearTimeout(timer);
    };
  }, [key, everyMs, revision.value, reloads]);

  useOutdatedCount(answer.data !== undefined && answer.error !== undefined);
  return { ...answer, isSuperseded: answer.key !== key, reload: () => setReloads(reloads + 1) };
}

function useOutdatedCount(isOutdated: boolean): void {
  useEffect(() => {
    if (!isOutdated) return undefined;
    outdatedCount.value++;
    return () => {
      outdatedCount.value--;
    };
  }, [isOutdated]);
}
