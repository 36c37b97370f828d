import type { Destination, Message, TraceEvent, TraceStage } from "@ferrymq/commands";
import type { Broker } from "../broker.ts";

/** Reports each step of the messages of some destinations, until the function that it returns is called. */
export function trace(broker: Broker, pattern: Destination, report: (event: TraceEvent) => void): () => void {
  const { clock, hooks, store, turns } = broker;
  let isOn = true;
  const note = (stage: TraceStage, message: Message, destination: Destination, detail?: string): void => {
    if (!isOn || !pattern.covers(destination)) return;
    report({
      at: clock.now(),
      broker: broker.settings.brokerName,
      stage,
      messageId: message.id,
      destination: destination.key,
      detail,
    });
  };
  const stops = [
    hooks.accepting.listen((message, { destination }) => note("accepted", message, destination)),
    hooks.accepted.listen((message, { destination }, wanted) => {
      if (!wanted) note("dropped", message, destination, "no subscription wanted it");
    }),
    hooks.stored.listen((message, { owner }, batch) => {
      const { destination } = owner.localize(message);
      if (pattern.covers(destination)) {
        store.whenDurable(batch, { run: () => note("stored", message, destination, owner.label) });
      }
    }),
    hooks.delivered.listen((message, { connection, isLink }) => {
      const { protocol, peer } = connection.client;
      const detail = isLink
        ? `to broker ${connection.clientId}`
        : `to ${connection.clientId ?? `${peer.address}:${peer.port}`} over ${protocol}`;
      note(isLink ? "forwarded" : "delivered", message, message.destination, detail);
    }),
    hooks.consumed.listen((message, { owner }) => {
      // Later in the turn, because a presettled message is consumed just before it is delivered.
      turns.run(() => note("acknowledged", message, owner.localize(message).destination, owner.label));
    }),
    hooks.expired.listen((message) => note("expired", message, message.destination)),
    hooks.deadLettered.listen((message, cause) => note("dead-lettered", message, message.destination, cause)),
    hooks.dropped.listen((message, reason) => {
      if (reason !== "expired") note("dropped", message, message.destination, reason);
    }),
  ];
  return () => {
    isOn = false;
    for (const stop of stops) stop();
  };
}
