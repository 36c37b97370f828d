import { beforeAll, expect, test } from "vitest";
import { padded } from "../../test-support/samples.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { clientsOf, closingReason, unique } from "./helpers.ts";

const ANN = { username: "ann", password: "ann's password" };
const BOB = { username: "bob", password: "bob's password" };

let broker: BrokerProcess;
const { connect, connect5 } = clientsOf(() => broker);
beforeAll(async () => {
  const all = { read: ["staff"], write: ["staff"], admin: ["staff"] };
  const config = {
    transportConnectors: [
      { name: "mqtt", uri: "mqtt://127.0.0.1:0" },
      { name: "impatient", uri: "mqtt://127.0.0.1:0?connectAttemptTimeout=200" },
    ],
    authentication: { users: [ANN, BOB].map((user) => ({ ...user, groups: ["staff"] })) },
    authorization: {
      entries: [
        { topic: "open.>", ...all },
        { queue: "small.>", ...all },
      ],
    },
    destinationPolicy: [{ queue: "small.>", memoryLimit: "64kb", vmQueueCursor: true }],
  };
  broker = await startBroker({ config });
});

test("a wrong password gets each version's code", async () => {
  const wrong = { ...ANN, password: "wrong" };
  expect((await connect(wrong)).connack.returnCode).toBe(4);
  expect(await closingReason(await connect5(wrong))).toBe(0x86);
});

test("a socket that never sends CONNECT is closed", async () => {
  const silent = await RawMqtt.open(broker.ports.impatient);
  await silent.closed;
  expect(silent.packets).toEqual([]);
});

test("a forbidden filter, publish or will is refused with its code", async () => {
  const [modern, older] = [await connect5(ANN), await connect(ANN)];
  for (const filter of ["secret", "$share/g/secret", "$queue/secret"]) {
    expect([await modern.subscribe(filter), await older.subscribe(filter)]).toEqual([0x87, 0x80]);
  }
  expect(await modern.publish("secret", "x", { qos: 2 })).toMatchObject({ reasonCode: 0x87 });
  expect(await modern.subscribe("open/#", { qos: 1 })).toBe(1);
  expect(await closingReason(await connect5({ ...ANN, will: { topic: "secret", payload: "x" } }))).toBe(0x87);
  await modern.disconnect();
});

test("another user can take neither a connection nor its session", async () => {
  const session = { clientId: unique("id"), clean: false };
  const ann = await connect({ ...ANN, ...session });
  expect((await connect({ ...BOB, ...session })).connack.returnCode).toBe(5);
  await ann.ping();
  await ann.disconnect();

  expect((await connect({ ...BOB, ...session, clean: true })).connack.returnCode).toBe(5);
  expect((await connect({ ...ANN, ...session })).connack.sessionPresent).toBe(true);
});

test("a client whose publishes wait on a full queue can still subscribe, and empty it", async () => {
  const queue = `$queue/small/${unique()}`;
  const client = await connect({ ...ANN, clean: false });
  const payloads = padded(40, 8 * 1024);

  client.send(...payloads.map((payload) => client.publishPacket(queue, payload, { qos: 1 })));
  client.send({ cmd: "subscribe", messageId: 999, subscriptions: [{ topic: queue, qos: 1 }] });
  await client.replies.find((packet) => packet.cmd === "suback");
  expect(client.replies.unread.filter((packet) => packet.cmd === "puback").length).toBeLessThan(20);

  const received = [];
  while (received.length < payloads.length) received.push(await client.receive());
  expect(texts(received)).toEqual(payloads);
  const pubacks = (await client.replies.take(41)).filter((packet) => packet.cmd === "puback");
  expect(pubacks.map((packet) => packet.messageId)).toEqual(payloads.map((_, index) => index + 1));
});
