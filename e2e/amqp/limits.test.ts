import { afterEach, beforeAll, expect, test } from "vitest";
import { hex } from "../../test-support/samples.ts";
import { type AmqpClient, connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { AMQP_HEADER, encode, frame, RawAmqp, SASL_HEADER, stateName } from "../support/raw-amqp.ts";
import { connectStomp } from "../support/stomp.ts";

const MESSAGE_LIMIT = 256 * 1024;
const PART = Buffer.alloc(100 * 1024);

let broker: BrokerProcess;
let port: number;
let bystander: AmqpClient;

beforeAll(async () => {
  const transportConnectors = [
    { name: "amqp", uri: "amqp://127.0.0.1:0", maxFrameSize: MESSAGE_LIMIT },
    { name: "stomp", uri: "stomp://127.0.0.1:0" },
  ];
  broker = await startBroker({ config: { transportConnectors } });
  port = broker.ports.amqp;
  bystander = await connectAmqp(port);
});

afterEach(async () => {
  await bystander.send("topic://bystander", "still served");
  expect(broker.log.filter(({ level }) => level === "error")).toEqual([]);
});

function frameOf(body) {
  const bytes = Buffer.concat([hex("00000000 02 00 0000"), body]);
  bytes.writeUInt32BE(bytes.length);
  return bytes;
}

test.each([
  ["a frame that claims 4 GB", hex("ffffffff"), "amqp:connection:framing-error"],
  ["a frame one byte over the advertised size", hex("00020001"), "amqp:connection:framing-error"],
  ["a frame shorter than its header", hex("00000004"), "amqp:connection:framing-error"],
  ["a data offset past the frame", hex("00000008 09 00 0000"), "amqp:connection:framing-error"],
  ["a SASL frame after the open", frame("sasl_init", { mechanism: "PLAIN" }), "amqp:connection:framing-error"],
  ["junk for a performative", frameOf(Buffer.from("junk")), "amqp:decode-error"],
  ["a list that claims 4 billion fields", frameOf(hex("005312 d0 00000004 ffffffff")), "amqp:decode-error"],
  ["a handle that is a string", frameOf(hex("005316 c0 04 01 a1 01 78")), "amqp:decode-error"],
  ["a second open", frame("open", { container_id: "again" }), "amqp:illegal-state"],
  ["a frame on a channel with no session", frame("detach", { handle: 0 }, undefined, 3), "amqp:illegal-state"],
  [
    "a handle past handle-max",
    frame("attach", { name: "x", handle: 65_536, role: true }),
    "amqp:connection:framing-error",
  ],
])("%s closes that connection with an error", async (_name, bytes, condition) => {
  const raw = await RawAmqp.connect(port);
  raw.socket.write(bytes);
  expect((await raw.closeError()).condition).toBe(condition);
});

test("a handle that is in use closes the connection", async () => {
  const raw = await RawAmqp.connect(port);
  raw.writeAttach("sender", "twice", { handle: await raw.sender("twice") });
  expect((await raw.closeError()).condition).toBe("amqp:session:handle-in-use");
});

test("before the open, a frame must be far smaller", async () => {
  const raw = await RawAmqp.open(port);
  raw.socket.write(Buffer.concat([AMQP_HEADER, hex("00008001")]));
  expect((await raw.closeError()).description).toContain("32768");

  const sasl = await RawAmqp.open(port);
  sasl.socket.write(Buffer.concat([SASL_HEADER, hex("00008001")]));
  expect((await sasl.skipTo("sasl_outcome")).code).toBe(1);
  await sasl.closed;
});

test("a message over the limit closes its link before its last frame, and the session carries on", async () => {
  const raw = await RawAmqp.connect(port);
  const handle = await raw.sender("oversize");
  raw.transfer(handle, PART, { more: true });
  for (let sent = 1; sent < 4; sent++) raw.write("transfer", { handle, more: true }, PART);

  expect((await raw.expect("detach")).error.condition).toBe("amqp:link:message-size-exceeded");
  expect(stateName(await raw.send(await raw.sender("oversize"), encode("small")))).toBe("accepted");
});

test("unfinished messages on many links share one limit", async () => {
  const raw = await RawAmqp.connect(port);
  for (let link = 0; link < 6; link++) raw.transfer(await raw.sender("unfinished"), PART, { more: true });
  expect(await raw.expect("detach")).toMatchObject({ handle: 5, error: { condition: "amqp:resource-limit-exceeded" } });
});

test("a body too deep to convert is dead-lettered for another protocol, and holds up nothing", async () => {
  let nested = [];
  for (let depth = 0; depth < 100; depth++) nested = [nested];
  await bystander.send("deep", { durable: true, body: nested }, "next");

  const subscription = await (await connectStomp(broker.ports.stomp)).subscribe("/queue/deep", { ack: "client" });

  expect(await subscription.texts(1)).toEqual(["next"]);
  const { message } = await (await bystander.receiver("ActiveMQ.DLQ")).next();
  expect(message.message_annotations["x-opt-dead-letter-cause"]).toContain("64 deep");
});

test("a receiver with endless credit that does not read its socket leaves the queue to others", async () => {
  const stalled = await RawAmqp.connect(port);
  await stalled.receiver("stalled?consumer.priority=9", 2 ** 31);
  await stalled.sync();
  stalled.socket.pause();
  const other = await bystander.receiver("stalled");

  await bystander.send("stalled", ...Array(150).fill({ body: Buffer.alloc(200 * 1024) }), { body: "marker" });

  expect((await other.textsUntil("marker")).length).toBeGreaterThan(0);
});
