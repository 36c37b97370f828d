import type { TraceEvent } from "@ferrymq/admin/api";
import { Route } from "lucide-preact";
import type { VNode } from "preact";
import { Badge, type Tone } from "../components/badge.tsx";
import { Clipped, DestinationName } from "../components/cells.tsx";
import { Empty } from "../components/states.tsx";
import { useFeed } from "../feeds/use-feed.ts";
import { capitalise, formatPreciseClock } from "../format.ts";
import { StreamStatus } from "./stream-status.tsx";

type Step = Extract<TraceEvent, { kind: "step" }>;

interface Journey {
  readonly messageId: string;
  readonly destination: string;
  readonly steps: { readonly number: number; readonly event: Step }[];
}

const TONES: Record<Step["stage"], Tone> = {
  accepted: "neutral",
  stored: "neutral",
  forwarded: "info",
  delivered: "info",
  acknowledged: "good",
  expired: "warning",
  "dead-lettered": "bad",
  dropped: "bad",
};

/** Each new message of a destination, with the steps that it takes here and on linked brokers. */
export function Trace({ destination }: { destination: string }): VNode {
  const stream = useFeed("trace", { destination });
  return (
    <div class="card">
      <StreamStatus stream={stream} noun="step" />
      {journeysOf(stream.events).map((journey) => (
        <JourneyView key={journey.messageId} journey={journey} />
      ))}
      {stream.seen === 0 && stream.state !== "stopped" && (
        <Empty icon={Route} title="Waiting for a message">
          Each new message is followed as it is accepted, stored, forwarded, delivered and acknowledged, here and on
          linked brokers.
        </Empty>
      )}
    </div>
  );
}

/** The newest message comes first, and its steps in the order of their times. */
function journeysOf(newestFirst: Readonly<Journey["steps"]>): Journey[] {
  const journeys = new Map<string, Journey>();
  for (const step of newestFirst.toReversed().sort((first, second) => first.event.at - second.event.at)) {
    const { messageId, destination } = step.event;
    const journey = journeys.get(messageId) ?? { messageId, destination, steps: [] };
    journey.steps.push(step);
    journeys.set(messageId, journey);
  }
  return [...journeys.values()].reverse();
}

function JourneyView({ journey: { messageId, destination, steps } }: { journey: Journey }): VNode {
  const start = steps[0].event.at;
  return (
    <article class="journey" aria-label={messageId}>
      <header>
        <span class="time">{formatPreciseClock(start)}</span>
        <Clipped text={messageId} mono />
        <DestinationName of={destination} />
      </header>
      <ol>
        {steps.map(({ number, event: { at, stage, broker, detail } }) => (
          <li key={number}>
            <span class="time">+{at - start} ms</span>
            <Badge tone={TONES[stage]}>{capitalise(stage)}</Badge>
            <Clipped text={broker} />
            <span class="muted">{detail !== destination && detail}</span>
          </li>
        ))}
      </ol>
    </article>
  );
}
