import type { Input, Output } from "@ferrymq/admin/api";
import { useState } from "preact/hooks";
import { call } from "../api/client.ts";
import { LIVE_MS, type Loaded, ONCE, useLoaded } from "../api/use-query.ts";
import { PAGE_SIZE } from "../components/pager.tsx";
import { PREVIEW_BYTES } from "./body-preview.tsx";

export interface MessagePages extends Loaded<Output<"browse">> {
  readonly number: number;
  readonly previous?: () => void;
  readonly next?: () => void;
}

/** It polls only while there is nothing at all to show: rows should stay put while someone reads or ticks them. */
export function useMessagePages(query: Input<"browse">): MessagePages {
  const [cursors, setCursors] = useState<readonly string[]>([]);
  const cursor = cursors.at(-1);
  const [isIdle, setIdle] = useState(false);
  const load = async (abort: AbortSignal): Promise<Output<"browse">> => {
    const page = await readPage(query, cursor, abort);
    // To find that nothing matches a filter, the broker may have read a great deal.
    setIdle(page.items.length === 0 && query.selector === undefined && query.cause === undefined);
    return page;
  };
  const loaded = useLoaded([query, cursor], load, isIdle ? LIVE_MS : ONCE);
  const next = loaded.data?.next;
  const turnTo = (others: readonly string[]) => (): void => {
    if (!loaded.isSuperseded) setCursors(others);
  };
  return {
    ...loaded,
    number: cursors.length + 1,
    previous: cursors.length === 0 ? undefined : turnTo(cursors.slice(0, -1)),
    next: next === undefined ? undefined : turnTo([...cursors, next]),
  };
}

/** The broker reads only so far for one request, so a rare match may take several. */
async function readPage(
  query: Input<"browse">,
  start: string | undefined,
  abort: AbortSignal,
): Promise<Output<"browse">> {
  let cursor = start;
  for (;;) {
    const page = await call("browse", { ...query, cursor, limit: PAGE_SIZE, bodyBytes: PREVIEW_BYTES }, abort);
    if (page.items.length > 0 || page.next === undefined) return page;
    cursor = page.next;
  }
}
