import { ALL_LEVELS, Destination, type TraceEvent } from "@ferrymq/commands";
import type { Output, ParsedInput, StreamName } from "../api/routes.ts";
import type { EventStream } from "../event-stream.ts";
import { messageJson } from "../message-json.ts";
import { type Call, operatorOf, parseTopic, servingOf } from "./call.ts";
import { connect, ONLY_CONSUMER } from "./traffic.ts";

/** Each sets its source going, or rejects. The stream opens once it has resolved. */
type StreamOperations = {
  readonly [Name in StreamName]: (
    input: ParsedInput<Name>,
    call: Call,
    stream: EventStream<Output<Name>>,
  ) => Promise<void>;
};

export const streamOperations: StreamOperations = {
  async tail({ topic, selector, bodyBytes }, call, stream) {
    const wanted = parseTopic(topic);
    // Subscribing to a name creates the topic, which a viewer may not do. Subscribing to a wider pattern does not.
    const wouldMakeIt = !wanted.isPattern && !wanted.isTemporary && operatorOf(call).topic(wanted) === undefined;
    const isWidened = wouldMakeIt && call.caller.role() !== "admin";
    const destination = isWidened ? new Destination("topic", [...wanted.levels, ALL_LEVELS]) : wanted;
    const filters = [{ destination, selector, convertStrings: true }];
    const client = await connect(call);
    client.onDelivery = (delivery) => {
      if (isWidened && !wanted.covers(delivery.message.destination)) return;
      stream.offer(() => ({ kind: "message", message: messageJson(delivery, bodyBytes) }));
    };
    // Everything is taken at once, and shown or skipped, so nothing waits in the broker for this reader.
    await client.request({
      kind: "subscribe",
      consumerId: ONLY_CONSUMER,
      filters,
      creditMode: "window",
      credit: 1000,
      presettle: "all",
    });
    void client.ended.then(({ message }) => stream.end(message));
  },

  async trace({ destination }, call, stream) {
    const pattern = Destination.parse(destination);
    const report = (step: TraceEvent): void => stream.offer(() => ({ kind: "step", ...step }));
    const { core, network } = servingOf(call);
    const stops = [core.operator.trace(pattern, report), network.trace(pattern, report)];
    void stream.closed.then(() => {
      for (const stop of stops) stop();
    });
  },
};
