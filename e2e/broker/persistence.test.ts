import { beforeAll, describe, expect, test } from "vitest";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectStomp } from "../support/stomp.ts";

const ROWS = [
  { kind: "queue", persistent: false, durable: false, keptForLate: true, keptOverRestart: false },
  { kind: "queue", persistent: true, durable: false, keptForLate: true, keptOverRestart: true },
  { kind: "topic", persistent: false, durable: false, keptForLate: false, keptOverRestart: false },
  { kind: "topic", persistent: false, durable: true, keptForLate: true, keptOverRestart: false },
  { kind: "topic", persistent: true, durable: false, keptForLate: false, keptOverRestart: false },
  { kind: "topic", persistent: true, durable: true, keptForLate: true, keptOverRestart: true },
];
type Row = (typeof ROWS)[number];

let broker: BrokerProcess;

/** Subscribes, and returns what was waiting. Then it leaves, and a durable subscription stays. */
async function visit(row: Row, name: string): Promise<string[]> {
  const destination = `/${row.kind}/${name}`;
  const client = await connectStomp(broker.ports.stomp, { "client-id": name });
  const messages = await client.subscribe(destination, { "activemq.subscriptionName": row.durable ? name : undefined });
  await client.send(destination, "marker");
  const waiting = await messages.textsUntil("marker");
  await client.disconnect();
  return waiting;
}

async function sendWhileNobodyIsThere(row: Row, name: string): Promise<void> {
  await visit(row, name);
  const producer = await connectStomp(broker.ports.stomp);
  await producer.send(`/${row.kind}/${name}`, "message", { persistent: row.persistent });
  await producer.disconnect();
}

describe("what is kept", () => {
  const found = new Map<Row, Record<string, string[]>>(ROWS.map((row) => [row, {}]));

  // The rows share their restarts, which are what takes time.
  async function observe(occasion: string, meanwhile: () => Promise<void>): Promise<void> {
    for (const [index, row] of ROWS.entries()) await sendWhileNobodyIsThere(row, `${occasion}-${index}`);
    await meanwhile();
    for (const [index, row] of ROWS.entries()) {
      found.set(row, { ...found.get(row), [occasion]: await visit(row, `${occasion}-${index}`) });
    }
  }

  beforeAll(async () => {
    broker = await startBroker();
    await observe("late", async () => {});
    await observe("restart", () => broker.restart());
    await observe("crash", () => broker.crash());
  });

  test.for(ROWS)(
    "$kind, persistent $persistent, durable subscriber $durable: for a late consumer $keptForLate, over a restart $keptOverRestart",
    (row) => {
      const expected = (isKept: boolean) => (isKept ? ["message"] : []);
      expect(found.get(row)).toEqual({
        late: expected(row.keptForLate),
        restart: expected(row.keptOverRestart),
        crash: expected(row.keptOverRestart),
      });
    },
  );
});
