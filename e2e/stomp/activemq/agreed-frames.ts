import { RawStomp } from "../../support/raw-stomp.ts";
import { INDIVIDUAL, PERSISTENT } from "../../support/stomp.ts";
import { type Agreement, outcome, pick } from "./scenario.ts";

/** Connections, headers, acknowledgements and transactions. */
export const AGREED_FRAMES: Agreement[] = [
  {
    title: "the highest common version is chosen, and 1.0 without accept-version",
    both: ["1.0", "1.1", "1.2", "refused"],
    async run({ port }) {
      const versions = [];
      for (const accepted of [undefined, "1.0,1.1", "1.2,1.0,9.9"]) {
        versions.push((await RawStomp.connect(port, { "accept-version": accepted })).frames.all[0].headers.version);
      }
      return [...versions, await outcome(RawStomp.connect(port, { "accept-version": "9.9" }))];
    },
  },
  {
    title: "the client's heart-beat figures are agreed to",
    both: ["0,0", "40000,30000"],
    async run({ connect }) {
      const clients = [await connect(), await connect({ "heart-beat": "30000,40000" })];
      return clients.map((client) => client.connected["heart-beat"]);
    },
  },
  {
    title: "a second connection with the same client-id is refused, and the first stays",
    both: ["refused", "accepted"],
    async run({ connect, name, queue }) {
      const first = await connect({ "client-id": name });
      return [await outcome(connect({ "client-id": name })), await outcome(first.send(queue))];
    },
  },
  {
    title: "a MESSAGE has these headers and no others",
    both: {
      destination: "/queue/headers",
      subscription: "mine",
      expires: "0",
      priority: "9",
      timestamp: "1234",
      persistent: "true",
      "correlation-id": "a:b",
      "reply-to": "/topic/answers",
      "content-type": "text/plain",
      type: "order",
      colour: "grün",
    },
    async run({ connect }) {
      const client = await connect();
      await client.send("headers", "body", {
        ...{ persistent: true, priority: 12, timestamp: 1234, JMSXGroupID: "group", JMSXGroupSeq: 1 },
        ...{ "correlation-id": "a:b", "reply-to": "/topic/answers", "content-type": "text/plain", type: "order" },
        ...{ colour: "grün", "message-id": "forged", redelivered: true, JMSXUserID: "forged" },
      });
      const { "message-id": id, ...headers } = (await (await client.subscribe("headers", { id: "mine" })).next())
        .headers;
      return id.startsWith("ID:") && headers;
    },
  },
  {
    title: "content-length is delivered only if it was sent, and keeps NUL bytes",
    both: [
      [undefined, "6869"],
      ["3", "00ff00"],
    ],
    async run({ connect, queue }) {
      const client = await connect();
      await client.sendAll(queue, ["hi", Buffer.from([0, 255, 0])]);
      const messages = await (await client.subscribe(queue)).take(2);
      return messages.map(({ headers, body }) => [headers["content-length"], body.toString("hex")]);
    },
  },
  {
    title: "values are escaped for each subscriber's version, and the first of repeated headers wins",
    both: ["a:b\\c", "a\\cb\\\\c", "a\\cb\\\\c"],
    async run({ port, topic }) {
      const subscribers = [];
      for (const version of ["1.0", "1.1", "1.2"]) {
        const subscriber = await RawStomp.connect(port, { "accept-version": version });
        await subscriber.exchange("SUBSCRIBE", { id: 1, destination: topic, receipt: 1 });
        subscribers.push(subscriber);
      }
      (await RawStomp.connect(port)).socket.write(`SEND\r\ndestination:${topic}\r\nv:a\\cb\\\\c\r\nv:later\r\n\r\n\0`);
      return Promise.all(subscribers.map(async ({ frames }) => (await frames.next()).headers.v));
    },
  },
  ...["1.0", "1.1", "1.2"].flatMap((version) =>
    Object.entries({ client: ["c"], "client-individual": ["a", "c"] }).map(
      ([ack, left]): Agreement => ({
        title: `in ${version} with ack:${ack}, an ACK of the second of three leaves ${left.join(" and ")}`,
        both: left.map((text) => [text, "true"]),
        async run({ connect, queue }) {
          const first = await connect({ "accept-version": version });
          await first.sendAll(queue, ["a", "b", "c"], PERSISTENT);
          await (await (await first.subscribe(queue, { ack })).take(3))[1].ack();
          await first.disconnect();
          const second = await connect();
          await second.send(queue, "end", PERSISTENT);
          const again = await (await second.subscribe(queue)).takeUntil((message) => message.text === "end");
          return again.map((message) => [message.text, message.headers.redelivered]);
        },
      }),
    ),
  ),
  {
    title: "options and outer spaces are no part of a destination's name",
    both: ["options", "before", "after", "within"],
    async run({ connect, queue, name }) {
      const client = await connect();
      const names = { options: `${queue}?a=b`, before: ` ${queue}`, after: `${queue} `, within: `/queue/ ${name}` };
      for (const [text, destination] of Object.entries(names)) await client.send(destination, text, PERSISTENT);
      return (await client.subscribe(`${queue}?consumer.exclusive=true`)).texts(4);
    },
  },
  {
    title: "NACK dead-letters one message, even in client mode, under the same id",
    both: { deadLetter: ["b", "/queue/own-dlq.nack", "yes"], sameId: true, left: ["a"] },
    async run({ connect }) {
      const client = await connect();
      await client.sendAll("/queue/own-dlq.nack", ["a", "b"], { ...PERSISTENT, kept: "yes" });
      const subscription = await client.subscribe("/queue/own-dlq.nack", { ack: "client" });
      const [, second] = await subscription.take(2);
      await second.nack();
      const dead = await (await client.subscribe("/queue/DLQ.own-dlq.nack")).next();
      await subscription.unsubscribe();
      return {
        deadLetter: [dead.text, ...pick(dead, "original-destination", "kept")],
        sameId: dead.headers["message-id"] === second.headers["message-id"],
        left: await client.held("/queue/own-dlq.nack"),
      };
    },
  },
  {
    title: "sends in a transaction are unseen until COMMIT, and discarded by ABORT or a lost connection",
    both: ["outside", "committed"],
    async run({ connect, queue }) {
      const [client, lost] = [await connect(), await connect()];
      const subscription = await client.subscribe(queue);
      const [committed, aborted] = [await client.begin(), await client.begin()];
      await client.send(queue, "committed", committed);
      await client.send(queue, "aborted", aborted);
      await lost.send(queue, "lost", await lost.begin());
      await lost.drop();
      await client.send(queue, "outside");
      await client.abort(aborted);
      await client.commit(committed);
      await client.send(queue, "end");
      return subscription.textsUntil("end");
    },
  },
  ...["1.1", "1.2"].map(
    (version): Agreement => ({
      title: `in ${version}, ABORT does not resend, and the message may be acknowledged again`,
      both: { resent: [], left: ["end"] },
      async run({ connect, queue }) {
        const client = await connect({ "accept-version": version });
        await client.send(queue, "work", PERSISTENT);
        const subscription = await client.subscribe(queue, INDIVIDUAL);
        const message = await subscription.next();
        const [aborted, committed] = [await client.begin(), await client.begin()];
        await message.ack(aborted);
        await client.abort(aborted);
        await client.send(queue, "end", PERSISTENT);
        const resent = await subscription.textsUntil("end");
        await message.ack(committed);
        await client.commit(committed);
        await subscription.unsubscribe();
        return { resent, left: await client.held(queue) };
      },
    }),
  ),
  ...["1.1", "1.2"].map(
    (version): Agreement => ({
      title: `in ${version}, a late, repeated or needless ACK settles nothing, and the connection goes on`,
      both: ["late"],
      async run({ connect, queue, topic }) {
        const client = await connect({ "accept-version": version });
        const idsOf = ({ headers }) => ({
          id: headers.ack ?? headers["message-id"],
          ...{ "message-id": headers["message-id"], subscription: headers.subscription },
        });
        const [worker, listener] = [await client.subscribe(queue, INDIVIDUAL), await client.subscribe(topic)];
        await client.sendAll(queue, ["repeated", "late"], PERSISTENT);
        await client.send(topic, "needless");
        const [repeated, late] = await worker.take(2);

        client.write("ACK", idsOf(await listener.next()));
        await repeated.ack();
        client.write("ACK", idsOf(repeated));
        await worker.unsubscribe();
        client.write("ACK", idsOf(late));
        client.write("UNSUBSCRIBE", { id: worker.id });
        return client.held(queue);
      },
    }),
  ),
  {
    title: "these frames get ERROR with their receipt-id",
    both: Array(7).fill(["ERROR", "mine"]),
    async run({ port, queue }) {
      const frames = [
        ["SEND", {}],
        ["SEND", { destination: queue, transaction: "unknown" }],
        ["COMMIT", { transaction: "unknown" }],
        ["ACK", { id: "unknown" }],
        ["UNSUBSCRIBE", { id: "unknown" }],
        ["SUBSCRIBE", { id: 1, destination: queue, selector: "a =" }],
        ["SUBSCRIBE", { id: 1, destination: queue, "activemq.subscriptionName": "on-a-queue" }],
      ] as const;
      const answers = [];
      for (const [command, headers] of frames) {
        const client = await RawStomp.connect(port, { "client-id": `errors-${answers.length}` });
        const answer = await client.exchange(command, { ...headers, receipt: "mine" });
        answers.push([answer.command, answer.headers["receipt-id"]]);
      }
      return answers;
    },
  },
];
