import { numbered } from "../../../test-support/samples.ts";
import { texts } from "../../support/inbox.ts";
import { RawStomp, stompFrame } from "../../support/raw-stomp.ts";
import { INDIVIDUAL, PERSISTENT } from "../../support/stomp.ts";
import { type Difference, outcome, pick } from "./scenario.ts";

/** Where FerryMQ differs on purpose. */
export const DIFFERENCES: Difference[] = [
  {
    title: "ERROR, for a missing header",
    ferrymq: { stackTrace: false, staysOpen: "refused" },
    activemq: { stackTrace: true, staysOpen: "accepted" },
    async run({ port, queue }) {
      const client = await RawStomp.connect(port);
      const stackTrace = /\n\s+at /.test((await client.exchange("SEND")).text);
      return { stackTrace, staysOpen: await outcome(client.exchange("SEND", { destination: queue, receipt: 1 })) };
    },
  },
  {
    title: "a backslash from a 1.0 client",
    ferrymq: "C:\\new",
    activemq: "C:\new",
    async run({ port, connect, queue }) {
      const old = await RawStomp.connect(port, { "accept-version": undefined });
      await old.exchange("SEND", { destination: queue, path: "C:\\new", receipt: 1 });
      const [message] = await (await connect()).browse(queue);
      return message.headers.path;
    },
  },
  {
    title: "NACK of a message that is not persistent",
    ferrymq: ["not persistent"],
    activemq: [],
    async run({ connect }) {
      const client = await connect();
      const subscription = await client.subscribe("/queue/own-dlq.light", INDIVIDUAL);
      for (const [text, persistent] of [["not persistent", false] as const, ["end", true] as const]) {
        await client.send("/queue/own-dlq.light", text, { persistent });
        await (await subscription.next()).nack();
      }
      return (await client.subscribe("/queue/DLQ.own-dlq.light")).textsUntil("end");
    },
  },
  {
    title: "NACK with requeue:true",
    ferrymq: "/queue/own-dlq.requeue",
    activemq: "/queue/DLQ.own-dlq.requeue",
    async run({ connect }) {
      const client = await connect();
      const work = await client.subscribe("/queue/own-dlq.requeue", INDIVIDUAL);
      const dead = await client.subscribe("/queue/DLQ.own-dlq.requeue");
      await client.send("/queue/own-dlq.requeue", "work", PERSISTENT);
      await (await work.next()).nack({ requeue: true });
      return (await Promise.any([work.next(), dead.next()])).headers.destination;
    },
  },
  {
    title: "two consumers NACK their copies of one message",
    ferrymq: 2,
    activemq: 1,
    async run({ connect, name }) {
      const client = await connect();
      await client.send("/queue/copy.a,/queue/copy.b", "twice", { name, ...PERSISTENT });
      for (const queue of ["/queue/copy.a", "/queue/copy.b"]) {
        await (await (await client.subscribe(queue, INDIVIDUAL)).next()).nack();
      }
      return (await client.browse("/queue/ActiveMQ.DLQ", { selector: `name = '${name}'` })).length;
    },
  },
  {
    title: "deliveries of a message that crashes every consumer, in ten tries",
    ferrymq: 7,
    activemq: 10,
    async run({ connect, queue }) {
      const watcher = await connect();
      const dead = await watcher.subscribe("/queue/ActiveMQ.DLQ", { selector: "poison = 'yes'" });
      const deadLetter = dead.next().catch(() => undefined);
      await watcher.send(queue, "poison", { poison: "yes", ...PERSISTENT });
      for (let deliveries = 0; deliveries < 10; deliveries++) {
        const consumer = await connect();
        const message = await Promise.race([(await consumer.subscribe(queue, INDIVIDUAL)).next(), deadLetter]);
        if (message?.headers.destination !== queue) return deliveries;
        await consumer.drop();
      }
      return 10;
    },
  },
  {
    title: "a match behind 500 messages that no selector wants",
    ferrymq: ["wanted"],
    activemq: [],
    async run({ connect, queue, topic }) {
      const client = await connect();
      await client.sendAll(queue, numbered(500), { persistent: false });
      await client.send(queue, "wanted", { wanted: "yes", persistent: false });
      const subscription = await client.subscribe(queue, { selector: "wanted = 'yes'" });
      // The end of a browse, and then a marker, show that the queue has been through its dispatch.
      await client.browse(queue, { selector: "JMSPriority = 0" });
      const marker = await client.subscribe(topic);
      await client.send(topic);
      await marker.next();
      return texts(subscription.all);
    },
  },
  {
    title: "a send that another client's selector fails on",
    ferrymq: "accepted",
    activemq: "refused",
    async run({ connect, topic }) {
      await (await connect()).subscribe(topic, { selector: "w * 2 = 18" });
      return outcome((await connect()).send(topic, "", { w: "nine" }));
    },
  },
  {
    title: "the backlog of a durable subscription that is resumed with another selector",
    ferrymq: ["2"],
    activemq: [],
    async run({ connect, name, topic }) {
      const client = await connect({ "client-id": name });
      const durable = { "activemq.subscriptionName": "mine" };
      await (await client.subscribe(topic, { ...durable, selector: "n > 0" })).unsubscribe();
      for (const n of ["1", "2"]) await client.send(topic, n, { n, ...PERSISTENT });
      const subscription = await client.subscribe(topic, { ...durable, selector: "n > 1" });
      await client.send(topic, "end", { n: 3, ...PERSISTENT });
      return subscription.textsUntil("end");
    },
  },
  {
    title: "whether persistent and other messages keep their common order",
    ferrymq: true,
    activemq: false,
    async run({ connect, queue }) {
      const client = await connect();
      for (const text of numbered(6)) await client.send(queue, text, { persistent: Number(text) % 2 === 1 });
      return (await (await client.subscribe(queue)).texts(6)).join("") === "012345";
    },
  },
  {
    title: "a delay of an hour, without schedulerSupport",
    ferrymq: [],
    activemq: ["later"],
    async run({ connect, queue }) {
      const client = await connect();
      await client.send(queue, "later", { AMQ_SCHEDULED_DELAY: 3_600_000 });
      return client.held(queue);
    },
  },
  {
    title: "SUBSCRIBE to another connection's temporary queue",
    ferrymq: "refused",
    activemq: "accepted",
    async run({ connect, queue }) {
      const [owner, other] = [await connect(), await connect()];
      await owner.subscribe("/temp-queue/private");
      await owner.send(queue, "", { "reply-to": "/temp-queue/private" });
      return outcome(other.subscribe((await other.browse(queue))[0].headers["reply-to"]));
    },
  },
  {
    title: "a client's SEND to an advisory topic",
    ferrymq: "ERROR",
    activemq: "RECEIPT",
    async run({ port }) {
      const client = await RawStomp.connect(port);
      client.socket.write(stompFrame("SEND", { destination: "/topic/ActiveMQ.Advisory.Forged", receipt: 1 }));
      return (await client.frames.next()).command;
    },
  },
  {
    title: "SEND to a wildcard",
    ferrymq: "refused",
    activemq: "accepted",
    run: async ({ connect, topic }) => outcome((await connect()).send(`${topic}.*`)),
  },
  {
    title: "after kill -9, a SEND with no persistent header, and the flag on an unacknowledged message",
    ferrymq: [
      ["unacknowledged", "true"],
      ["no header", "true"],
    ],
    activemq: [["unacknowledged", undefined]],
    async run({ connect, queue, crash }) {
      const before = await connect();
      const held = await before.subscribe(queue, INDIVIDUAL);
      await before.send(queue, "unacknowledged", PERSISTENT);
      await before.send(queue, "no header");
      await held.take(2);
      await crash();
      const after = await connect();
      await after.send(queue, "end", PERSISTENT);
      const messages = await (await after.subscribe(queue)).takeUntil((message) => message.text === "end");
      return messages.map((message) => [message.text, ...pick(message, "redelivered")]);
    },
  },
];
