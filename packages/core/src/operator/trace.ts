import type { Clock, Destination, Message, TraceEvent, TraceStage } from "@ferrymq/commands";
import type { BacklogEvents } from "../backlog/backlog.ts";
import type { Traffic } from "../clients/traffic.ts";
import type { Configuration } from "../kernel/configuration.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Turns } from "../kernel/turns.ts";
import type { Stages } from "../routing/stages.ts";

/** Returns the function that stops it. `report` runs on the path of each message, so it must be quick and not throw. */
export type Trace = (pattern: Destination, report: (event: TraceEvent) => void) => () => void;

interface Parts {
  readonly clock: Clock;
  readonly config: Configuration;
  readonly events: BacklogEvents;
  readonly stages: Stages;
  readonly store: GroupCommit;
  readonly traffic: Traffic;
  readonly turns: Turns;
}

/** Reports each step of the messages of some destinations, until the function that it returns is called. */
export function trace(parts: Parts, pattern: Destination, report: (event: TraceEvent) => void): () => void {
  const { clock, config, events, stages, store, traffic, turns } = parts;
  let isOn = true;
  const note = (stage: TraceStage, message: Message, destination: Destination, detail?: string): void => {
    if (!isOn || !pattern.covers(destination)) return;
    report({
      at: clock.now(),
      broker: config.settings.brokerName,
      stage,
      messageId: message.id,
      destination: destination.key,
      detail,
    });
  };
  const stops = [
    stages.routing.listen((message, { name }) => note("accepted", message, name)),
    stages.routed.listen((message, { name }, wanted) => {
      if (!wanted) note("dropped", message, name, "no subscription wanted it");
    }),
    events.stored.listen((message, { owner }, batch) => {
      const { destination } = owner.localize(message);
      if (pattern.covers(destination)) {
        store.whenDurable(batch, { run: () => note("stored", message, destination, owner.label) });
      }
    }),
    traffic.delivering.listen((message, { connection: { brokerName, client, clientId } }) => {
      const { peer, protocol } = client;
      if (brokerName !== undefined) return note("forwarded", message, message.destination, `to broker ${brokerName}`);
      const detail = `to ${clientId ?? `${peer.address}:${peer.port}`} over ${protocol}`;
      note("delivered", message, message.destination, detail);
    }),
    traffic.forwarding.listen((message, broker) =>
      note("forwarded", message, message.destination, `to broker ${broker}`),
    ),
    events.consumed.listen((message, { owner }, by) => {
      // A link's receipt says only that the next broker has it, and that broker's trace goes on from there.
      if (by !== "client") return;
      // Later in the turn, because a presettled message is consumed just before it is delivered.
      turns.run(() => note("acknowledged", message, owner.localize(message).destination, owner.label));
    }),
    events.moved.listen((message, { key }) =>
      note("forwarded", message, message.destination, `to ${key}, by an operator`),
    ),
    events.expired.listen((message) => note("expired", message, message.destination)),
    events.deadLettered.listen((message, cause) => note("dead-lettered", message, message.destination, cause)),
    events.dropped.listen((message, reason) => {
      if (reason !== "expired") note("dropped", message, message.destination, reason);
    }),
  ];
  return () => {
    isOn = false;
    for (const stop of stops) stop();
  };
}
