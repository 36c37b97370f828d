import type { Input, Output } from "@ferrymq/admin/api";
import { useEffect, useRef, useState } from "preact/hooks";
import { type Feed, type FeedName, MAX_EVENTS_KEPT, type Order } from "./protocol.ts";
import { Reporter } from "./reporter.ts";

type Payload<Name extends FeedName> = Extract<Output<Name>, { kind: "message" | "step" }>;

export interface LiveFeed<Event> extends Feed<Event> {
  start(): void;
  stop(): void;
}

const EMPTY: Feed<never> = { state: "connecting", events: [], seen: 0, skipped: 0 };

/** Follows a tail or a trace while the component is on view. Each start begins with an empty list. */
export function useFeed<Name extends FeedName>(name: Name, input: Input<Name>): LiveFeed<Payload<Name>> {
  const [feed, setFeed] = useState<Feed<Payload<Name>>>(EMPTY);
  const [starts, setStarts] = useState(0);
  const stop = useRef(() => {});

  useEffect(() => {
    const port = connect();
    const tell = (order: Order): void => port.postMessage(order);
    const close = (): void => tell({ kind: "close" });
    port.onmessage = ({ data: report }: MessageEvent<Feed<Payload<Name>>>) => {
      setFeed(({ events }) => ({ ...report, events: [...report.events, ...events].slice(0, MAX_EVENTS_KEPT) }));
      tell({ kind: "next" });
    };
    setFeed(EMPTY);
    tell({ kind: "open", name, input });
    stop.current = close;
    addEventListener("pagehide", close);
    return () => {
      removeEventListener("pagehide", close);
      port.onmessage = null;
      close();
    };
  }, [name, JSON.stringify(input), starts]);

  return { ...feed, start: () => setStarts(starts + 1), stop: () => stop.current() };
}

function connect(): MessagePort {
  if ("SharedWorker" in globalThis) return new SharedWorker(new URL("./worker.ts", import.meta.url)).port;
  // Chrome on Android has none, so there each tab has a stream.
  const { port1, port2 } = new MessageChannel();
  new Reporter(port2);
  return port1;
}
