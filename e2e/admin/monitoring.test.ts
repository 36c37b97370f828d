import { beforeAll, describe, expect, test } from "vitest";
import { ADMIN, adminClient, OPERATORS, request, VIEWER } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectStomp, ONE_AT_A_TIME, type StompClient } from "../support/stomp.ts";

let broker: BrokerProcess;
let stomp: StompClient;

beforeAll(async () => {
  broker = await startBroker({ config: { admin: OPERATORS } });
  stomp = await connectStomp(broker.ports.stomp);
  await stomp.sendAll("/queue/orders", ["a", "b", "c", "d"]);
  const messages = await stomp.subscribe("/queue/orders", ONE_AT_A_TIME);
  await (await messages.next()).ack();
  await messages.next();
});

describe("metrics", () => {
  const scrape = async () => (await request(broker.ports.admin, "/metrics", { login: VIEWER })).text.split("\n");

  test("have the broker's and each queue's figures, and a name cannot forge a line", async () => {
    await adminClient(broker, ADMIN).call("send", { destination: 'x"} 1\nforged 1' });
    expect(await scrape()).toEqual(
      expect.arrayContaining([
        "ferrymq_ready 1",
        'ferrymq_connections{protocol="stomp"} 1',
        'ferrymq_queue_waiting_messages{queue="orders"} 2',
        "# TYPE ferrymq_queue_enqueued_messages_total counter",
        'ferrymq_queue_enqueued_messages_total{queue="orders"} 4',
        'ferrymq_queue_waiting_messages{queue="x\\"} 1\\nforged 1"} 1',
      ]),
    );
  });

  test("only the thousand deepest queues have series", async () => {
    const names = Array.from({ length: 1010 }, (_, index) => `/queue/many.${index}`);
    await stomp.send(names.join(","), "x");
    const lines = await scrape();
    expect(lines.filter((line) => line.startsWith("ferrymq_queue_waiting_messages{"))).toHaveLength(1000);
    expect(lines).toContain('ferrymq_queue_waiting_messages{queue="orders"} 2');
    const { total } = await adminClient(broker, VIEWER).call("listQueues", {});
    expect(lines).toContain(`ferrymq_queues_without_series ${total - 1000}`);
  });
});
