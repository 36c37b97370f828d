import fs from "node:fs";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { MIB } from "../../test-support/samples.ts";
import { expectSoon } from "../../test-support/waiting.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { RawStomp, stompFrame } from "../support/raw-stomp.ts";
import { connectStomp } from "../support/stomp.ts";

const BODY_BYTES = 64 * 1024;
const MEMORY_BYTES = 4 * MIB;

let broker: BrokerProcess;

beforeAll(async () => {
  const destinationPolicy = [{ queue: "bounded.>", vmQueueCursor: true, memoryLimit: "1mb" }];
  broker = await startBroker({ config: { systemUsage: { memoryUsage: MEMORY_BYTES }, destinationPolicy } });
});

const bodyOf = (number: number) => `${number} `.padEnd(BODY_BYTES, "x");
const numbersUpTo = (count: number) => Array.from({ length: count }, (_, number) => number);

function bytesIn(directory: string): number {
  const files = fs.readdirSync(directory).map((name) => path.join(directory, name));
  return files.reduce((sum, file) => sum + (fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0);
}

async function expectWholeAndInOrder(queue: string, count: number): Promise<void> {
  const consumer = await connectStomp(broker.ports.stomp);
  const messages = await consumer.subscribe(queue, { ack: "client-individual", "activemq.prefetchSize": 8 });
  for (const number of numbersUpTo(count)) {
    const { text, ack } = await messages.next();
    expect(text === bodyOf(number), `message ${number} is whole and in its place`).toBe(true);
    await ack();
  }
  await consumer.disconnect();
}

test("a backlog of six times the memory limit goes to disk, and comes back whole and in order", async () => {
  const count = (6 * MEMORY_BYTES) / BODY_BYTES;
  const producer = await connectStomp(broker.ports.stomp);
  // Every other one is persistent, so the backlog is merged from the journal and the spill area.
  await Promise.all(
    numbersUpTo(count).map((number) => producer.send("/queue/deep", bodyOf(number), { persistent: number % 2 === 0 })),
  );

  const spilledBytes = () => bytesIn(path.join(broker.dataDirectory, "journal/spill"));
  await expectSoon(spilledBytes).toBeGreaterThan((count / 2) * BODY_BYTES - MEMORY_BYTES);
  await expectWholeAndInOrder("/queue/deep", count);
});

const PRODUCERS = {
  async STOMP() {
    const { socket } = await RawStomp.connect(broker.ports.stomp);
    const headers = { destination: "/queue/bounded.STOMP", persistent: false };
    return { socket, encode: (body: string) => stompFrame("SEND", headers, body) };
  },
  async MQTT() {
    const client = await RawMqtt.connect(broker.ports.mqtt);
    const encode = (body: string) => client.encode(client.publishPacket("$queue/bounded/MQTT", body, { qos: 1 }));
    return { socket: client.socket, encode };
  },
};

test.for(["STOMP", "MQTT"] as const)(
  "a full queue stops the socket of a %s producer that waits for nothing, while others go on",
  async (protocol) => {
    const count = (48 * MIB) / BODY_BYTES;
    const { socket, encode } = await PRODUCERS[protocol]();
    let written = 0;
    const writeAll = async (): Promise<void> => {
      for (; written < count; written++) await new Promise((resolve) => socket.write(encode(bodyOf(written)), resolve));
    };
    const writing = writeAll();

    // In each of these round trips, a broker that was still reading would take at least one message.
    const bystander = await RawMqtt.connect(broker.ports.mqtt);
    for (let trip = 0; trip < 2 * count; trip++) await bystander.ping();
    expect(written).toBeLessThan(count);

    await expectWholeAndInOrder(`/queue/bounded.${protocol}`, count);
    await writing;
  },
);
