import { type Deliver, type Message, RefusalError } from "@ferrymq/commands";
import { RequestClient } from "@ferrymq/rest";
import { MAX_BODY_BYTES } from "../api/inputs.ts";
import { badRequest } from "../errors.ts";
import { whenClosed } from "../event-stream.ts";
import { messageJson } from "../message-json.ts";
import { type Addressing, toMessage } from "../new-message.ts";
import { type Call, coreOf, type Operations, operatorOf, parseQueue } from "./call.ts";
import { destinationMeant, exists, recipientMeant } from "./names.ts";

/** The core holds a send to a full destination. After this long, the operator gets an error instead. */
const SEND_DEADLINE_MS = 20_000;
export const ONLY_CONSUMER = 1;

/** A connection to the core in the caller's name. By default it ends with the response, if not sooner. */
export async function connect(call: Call, until = whenClosed(call.context.env.outgoing)): Promise<RequestClient> {
  const { host, caller } = call;
  coreOf(call);
  const client = new RequestClient(host.gatewayFor(caller.user), "admin", caller.peer);
  void until.then(() => client.close());
  await client.logIn({});
  return client;
}

/** What goes through the gateway, as any client's messages do. */
export const trafficOperations = {
  async send(input, call) {
    const { clock } = call.host;
    const first = await toMessage(input, addressing(call, input.destination), clock.now());
    if (first.body.length * input.count > MAX_BODY_BYTES) {
      throw badRequest(`The bodies of one request may have at most ${MAX_BODY_BYTES} bytes in all`);
    }
    const messages: Message[] = Array.from({ length: input.count }, () => first.with({}));
    const existed = exists(call, first.destination);
    const client = await connect(call);
    let confirmed = 0;
    const deadline = clock.after(SEND_DEADLINE_MS, () => {
      const problem = `${first.destination.key} has no room; ${confirmed} of ${input.count} messages were sent`;
      client.close(new RefusalError("no-space", problem));
    });
    try {
      await Promise.all(messages.map((message) => client.request({ kind: "send", message }).then(() => confirmed++)));
    } finally {
      deadline.cancel();
    }
    return {
      ids: messages.map(({ id }) => id),
      destination: first.destination.key,
      scheduled: first.details.schedule !== undefined,
      warning: await warningAbout(call, first, existed),
    };
  },

  async receive({ queue, selector, waitMs }, call) {
    const filters = [{ destination: parseQueue(queue), selector, convertStrings: true }];
    const client = await connect(call);
    await client.request({ kind: "subscribe", consumerId: ONLY_CONSUMER, filters, creditMode: "count" });
    const delivery = await client.pull(ONLY_CONSUMER, waitMs);
    if (delivery === undefined) return {};
    acceptOnceWritten(call, client, delivery);
    return { message: messageJson(delivery, Infinity) };
  },
} satisfies Partial<Operations>;

function addressing(call: Call, name: string): Addressing {
  return {
    // Only a topic retains, so such a message's `a/b` is MQTT's.
    destination: (isRetained) => recipientMeant(call, name, isRetained && name.includes("/") ? "topic" : undefined),
    replyTo: (replyTo) => destinationMeant(call, replyTo),
  };
}

/** A mistyped name looks like success, unless the answer says that nobody is there. */
async function warningAbout(call: Call, message: Message, existed: boolean): Promise<string | undefined> {
  const { destination, retain, details } = message;
  if (details.schedule !== undefined || (await operatorOf(call).hasReader(destination))) return undefined;
  if (!destination.isQueue) return retain ? undefined : "Nobody subscribes to this topic";
  return !existed && exists(call, destination) ? "This queue is new, and has no consumer" : undefined;
}

function acceptOnceWritten({ context }: Call, client: RequestClient, { consumerId, deliveryId }: Deliver): void {
  const { incoming, outgoing } = context.env;
  outgoing.prependOnceListener("finish", () => {
    // Node also reports a finish when the last write has failed.
    if (incoming.socket.destroyed || incoming.socket.errored || outgoing.statusCode !== 200) return;
    client.tell({ kind: "settle", consumerId, deliveryId, outcome: "accept" });
  });
}
