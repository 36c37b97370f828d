import { beforeAll, expect, test } from "vitest";
import { expectSoon } from "../../test-support/waiting.ts";
import { operate, request } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp, INDIVIDUAL, ONE_AT_A_TIME } from "../support/stomp.ts";
import { addressOf, openConsole } from "./console.ts";

const DATE = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$/;

let broker: BrokerProcess;

async function consume(clientId: string, queue: string, headers: object) {
  return (await connectStomp(broker.ports.stomp, { "client-id": clientId })).subscribe(queue, headers);
}

/** Until its connection ends. */
async function acknowledgeEach(inbox, pauseMs = 0) {
  for (;;) {
    const message = await inbox.next();
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
    await message.ack();
  }
}

// All of it is set up at once, since it takes ten seconds for a consumer to count as stuck.
beforeAll(async () => {
  broker = await startBroker({ admin: true });
  const stomp = await connectStomp(broker.ports.stomp);

  acknowledgeEach(await consume("diligent", "/queue/pair", INDIVIDUAL)).catch(() => {});
  await consume("hoarder", "/queue/pair", INDIVIDUAL);
  await stomp.sendAll("/queue/pair", Array(40).fill("x"));

  // So slow that messages still wait when the test looks. The stuck one comes last of all.
  for (let index = 1; index < 12; index++) {
    acknowledgeEach(await consume(`worker-${index}`, "/queue/pool", ONE_AT_A_TIME), 2000).catch(() => {});
  }
  await consume("worker-stuck", "/queue/pool", ONE_AT_A_TIME);
  await stomp.sendAll("/queue/pool", Array(400).fill("x"));

  const { client } = await connectMqtt(broker.ports.mqtt, { clientId: "sleeper", clean: false });
  await client.subscribeAsync("plant/a/temp", { qos: 1 });
  await client.endAsync();
  await stomp.sendAll("/topic/plant.a.temp", Array(12).fill("21"));
});

const findingsOf = (view, title = "Why are messages waiting?") => view.region(title).getByRole("listitem");

test("a pattern covers what an offline session holds, and so does that subscription's page", async () => {
  const view = await openConsole(broker, "diagnose");
  await view.name("Topic", "plant.>");
  await view.button("Explain").click();
  await view.sees(/12 messages wait in .*sleeper/, view.region("Why are messages not arriving?"));

  await view.visit("subscriptions");
  await view.link("sleeper").click();
  await view.sees("whose client is not connected", findingsOf(view));
});

test("a consumer that never acknowledges is named, with what it holds and since when", async () => {
  const view = await openConsole(broker, addressOf("queue", { name: "pair" }));
  const first = findingsOf(view).first();
  await view.sees(/Consumer hoarder .* holds 20 messages and has acknowledged none for \d\d seconds/, first);
  expect(await first.getAttribute("class")).toBe("tone-warning");

  await first.getByRole("link").click();
  await expectSoon(() => view.column("connections", "Client")).toEqual(["hoarder"]);
});

test("of twelve workers the stuck one comes first, and is the only warning", async () => {
  const view = await openConsole(broker, addressOf("queue", { name: "pool", tab: "consumers" }));
  await view.sees("Consumer worker-stuck", findingsOf(view).first());
  expect(await view.page.locator(".findings .tone-warning").count()).toBe(1);

  await view.row("worker-stuck").waitFor();
  const acknowledged = await view.column("consumers", "Last acknowledged");
  expect(acknowledged).toEqual([...Array(11).fill(expect.stringMatching(DATE)), "–"]);
  expect((await view.column("consumers", "Holding since")).at(-1)).toMatch(DATE);
});

test("the overview, the metrics and the command line find both, with no queue named", async () => {
  const view = await openConsole(broker);
  await expectSoon(async () => (await findingsOf(view, "Needs attention").allTextContents()).sort()).toEqual([
    expect.stringContaining("hoarder"),
    expect.stringContaining("worker-stuck"),
  ]);
  await findingsOf(view, "Needs attention").filter({ hasText: "hoarder" }).getByRole("link").click();
  await view.page.getByRole("heading", { name: "pair" }).waitFor();

  expect((await request(broker.ports.admin, "/metrics")).text.split("\n")).toEqual(
    expect.arrayContaining([
      "ferrymq_warnings 2",
      'ferrymq_findings{code="stuck-consumer",severity="warning"} 1',
      'ferrymq_findings{code="subscriber-offline",severity="info"} 1',
    ]),
  );
  expect((await operate(broker, ["why"])).stdout).toMatch(/queue:\/\/pair.*hoarder/);
});
