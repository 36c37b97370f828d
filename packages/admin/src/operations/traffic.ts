import { type Deliver, type Message, RefusalError } from "@ferrymq/commands";
import { RequestClient } from "@ferrymq/rest";
import { MAX_BODY_BYTES } from "../api/inputs.ts";
import { badRequest } from "../errors.ts";
import { messageJson, toMessage } from "../message-json.ts";
import { type Call, coreOf, type Operations, parseQueue } from "./call.ts";

/** The core holds a send to a full destination. After this long, the operator gets an error instead. */
const SEND_DEADLINE_MS = 20_000;
export const ONLY_CONSUMER = 1;

/** A connection to the core in the caller's name. It ends with the response, if not sooner. */
export async function connect(call: Call): Promise<RequestClient> {
  const { host, caller, context } = call;
  coreOf(call);
  const client = new RequestClient(host.gatewayFor(caller.user), "admin", caller.peer);
  const { outgoing } = context.env;
  if (outgoing.closed) client.close();
  else outgoing.once("close", () => client.close());
  await client.logIn({});
  return client;
}

/** What goes through the gateway, as any client's messages do. */
export const trafficOperations = {
  async send(input, call) {
    const { clock } = call.host;
    const first = toMessage(input, clock.now());
    if (first.body.length * input.count > MAX_BODY_BYTES) {
      throw badRequest(`The bodies of one request may have at most ${MAX_BODY_BYTES} bytes in all`);
    }
    const messages: Message[] = Array.from({ length: input.count }, () => first.with({}));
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
    return { ids: messages.map(({ id }) => id) };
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

function acceptOnceWritten({ context }: Call, client: RequestClient, { consumerId, deliveryId }: Deliver): void {
  const { incoming, outgoing } = context.env;
  outgoing.prependOnceListener("finish", () => {
    // Node also reports a finish when the last write has failed.
    if (incoming.socket.destroyed || incoming.socket.errored || outgoing.statusCode !== 200) return;
    client.tell({ kind: "settle", consumerId, deliveryId, outcome: "accept" });
  });
}
