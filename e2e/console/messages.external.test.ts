import fs from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { expectSoon } from "../../test-support/waiting.ts";
import { connectAmqp } from "../support/amqp.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { connectStomp, ONE_AT_A_TIME, type StompClient } from "../support/stomp.ts";
import { addressOf, MARKUP, openConsole, startThreeBrokers } from "./console.ts";

let A: BrokerProcess;
let stomp: StompClient;

beforeAll(async () => {
  ({ A } = await startThreeBrokers());
  stomp = await connectStomp(A.ports.stomp);
});

const openQueue = (name) => openConsole(A, addressOf("queue", { name }));
const bodiesShown = (view) => expectSoon(() => view.column("messages", "Body"));

test("markup in a queue's name, a header and a body is shown as the text that it is", async () => {
  await stomp.send(`/queue/${MARKUP}`, MARKUP, { [MARKUP]: MARKUP, "correlation-id": MARKUP, type: MARKUP });
  const view = await openConsole(A, "queues");
  await view.link(MARKUP).click();
  await view.page.getByRole("heading", { name: MARKUP }).waitFor();
  await view.sees(`1 message waits in queue://${MARKUP}`);

  await view.button(MARKUP).click();
  expect(await view.dialog.locator("pre").textContent()).toBe(MARKUP);
  expect(await view.value(MARKUP, view.region("Properties"))).toBe(`${MARKUP}string`);
  expect(await view.value("Correlation id", view.dialog)).toBe(MARKUP);
  expect(await view.value("Type", view.dialog)).toBe(MARKUP);
});

test("a queue is browsed a page at a time, and with a selector", async () => {
  const bodies = Array.from({ length: 60 }, (_, index) => `m${index}`);
  await Promise.all(bodies.map((body, index) => stomp.send("/queue/browse", body, { index })));
  const view = await openQueue("browse");
  await bodiesShown(view).toEqual(bodies.slice(0, 50));
  await view.button("Next page").click();
  await bodiesShown(view).toEqual(bodies.slice(50));
  await view.button("Previous page").click();
  await bodiesShown(view).toEqual(bodies.slice(0, 50));

  await view.filter("index IN ('3', '57')");
  await bodiesShown(view).toEqual(["m3", "m57"]);
  await view.filter("index = 'none'");
  await view.sees("No message matches");
  expect(await stomp.held("/queue/browse")).toEqual(bodies);
});

test("a selector with a mistake is explained, and leaves nothing to act on", async () => {
  await stomp.send("/queue/mistake", "kept");
  const view = await openQueue("mistake");
  view.expectFailedRequests(/400.*\/messages\?/);
  await view.filter("index = = 3");
  await view.sees(/selector/i, view.page.getByRole("alert"));
  expect(await view.page.getByRole("button", { name: /^(Move|Delete$)/ }).count()).toBe(0);
});

test("a body is shown as JSON with its numbers exact, as text, or as hex", async () => {
  const json = '{"id":9007199254740993}';
  await stomp.sendAll("/queue/formats", [json, Buffer.from([0xff, 0x00, 0x41])]);
  const view = await openQueue("formats");
  const shown = () => expectSoon(() => view.dialog.locator("pre").textContent());

  await view.button(json).click();
  await shown().toBe('{\n  "id": 9007199254740993\n}');
  await view.button("Text", view.dialog).click();
  await shown().toBe(json);
  await view.button("Hex", view.dialog).click();
  await shown().toMatch(/^00000000 {2}7b 22 69 64/);
  await view.page.keyboard.press("Escape");

  await view.button("ff 00 41").click();
  await shown().toMatch(/^00000000 {2}ff 00 41 +\.\.A$/);
  expect(await view.button("JSON", view.dialog).count()).toBe(0);
});

test("a long body is shown in part, and downloaded whole", async () => {
  const body = Buffer.alloc(300_000, Buffer.from([0xff, 1, 2]));
  await stomp.send("/queue/long", body);
  const view = await openQueue("long");
  await view.page.getByRole("button", { name: /^ff 01 02/ }).click();
  await view.sees("Only the first 256 KiB are shown");
  const download = view.page.waitForEvent("download");
  await view.button("Download the body", view.dialog).click();
  expect(fs.readFileSync(await (await download).path()).equals(body)).toBe(true);
});

test("a message sent from the form reaches a client with its body, headers and typed properties", async () => {
  const view = await openConsole(A, "queues");
  const field = (label) => view.dialog.getByLabel(label, { exact: true });
  await view.button("Send a message").click();
  await field("Name").fill(" sent.by-hand ");
  await field("Body").fill(`${MARKUP}\nsecond line é`);
  await view.button("Add a property", view.dialog).click();
  await field("Property name").fill("total");
  await field("Property type").selectOption("Number");
  await field("Property value").fill("12,5");
  await view.dialog.getByText("Headers and timing").click();
  await field("Priority, 0 to 9").fill("7");
  await field("Correlation id").fill("request-1");

  await view.button("Send", view.dialog).click();
  await view.sees("The property total must be a number", view.dialog);
  await field("Property value").fill("12.5");
  await view.confirm("Send");
  await view.sees("Sent 1 message to queue://sent.by-hand");

  expect(await (await connectAmqp(A.ports.amqp)).browse("sent.by-hand")).toMatchObject([
    {
      message: {
        body: `${MARKUP}\nsecond line é`,
        priority: 7,
        durable: true,
        correlation_id: "request-1",
        application_properties: { total: 12.5 },
      },
    },
  ]);
});

test("ticked messages are moved, and the rest stay", async () => {
  await stomp.sendAll("/queue/move.from", ["first", "second", "third"]);
  const view = await openQueue("move.from");
  await view.row("first").getByRole("checkbox").check();
  await view.row("third").getByRole("checkbox").check();
  await view.button("Move").click();
  await view.dialog.getByLabel("Name").fill("move.to");
  await view.confirm("Move");

  await bodiesShown(view).toEqual(["second"]);
  expect(await stomp.held("/queue/move.to")).toEqual(["first", "third"]);
});

test("deleting asks first, and takes only the open message, or what a selector matches", async () => {
  for (const [body, colour] of Object.entries({ one: "red", two: "blue", three: "red", four: "blue" })) {
    await stomp.send("/queue/delete", body, { colour });
  }
  const view = await openQueue("delete");
  await view.filter("colour = 'red'");
  await view.button("Delete all that match").click();
  await view.confirm("Cancel");
  expect(await stomp.held("/queue/delete")).toHaveLength(4);

  await view.button("Delete all that match").click();
  await view.confirm("Delete");
  await view.sees("Deleted 2 messages");
  await view.filter("");
  await view.button("four").click();
  await view.button("Delete", view.dialog).click();
  await view.sees("Delete 1 message (the one that was open)?");
  await view.confirm("Delete");
  expect(await stomp.held("/queue/delete")).toEqual(["two"]);
});

test("a purge asks first, and leaves what a consumer holds", async () => {
  await stomp.sendAll("/queue/purge", ["held", "waits", "waits too"]);
  const consumer = await connectStomp(A.ports.stomp, { "client-id": MARKUP });
  await (await consumer.subscribe("/queue/purge", ONE_AT_A_TIME)).next();
  const view = await openQueue("purge");
  expect(await view.row("held").getByRole("checkbox").isDisabled()).toBe(true);

  await view.button("Purge").click();
  await view.sees("Purge 2 messages in queue://purge?", view.dialog);
  await view.sees("Consumers hold 1 other", view.dialog);
  await view.confirm("Purge");
  await bodiesShown(view).toEqual(["held"]);

  await view.link("Consumers").click();
  await expectSoon(() => view.column("consumers", "Client")).toEqual([MARKUP]);
  expect(await view.column("consumers", "In flight")).toEqual(["1"]);
});

test("long work shows its progress, can be stopped, and says how much it did", async () => {
  await stomp.sendAll("/queue/deep", Array(5000).fill("x"));
  const view = await openQueue("deep");
  // The broker is told to answer at once, and the next report is held back, so that the job is seen to run.
  await view.page.route("**/messages/purge", (route) =>
    route.continue({ postData: { ...route.request().postDataJSON(), waitMs: 0 } }),
  );
  const stopped = view.page.waitForResponse((response) => response.request().method() === "DELETE");
  await view.page.route("**/job?*", (route) => stopped.then(() => route.continue()));

  await view.button("Purge").click();
  await view.button("Purge", view.dialog).click();
  await view.sees("of at most 5,000", view.dialog);
  await view.confirm("Stop");
  const { count } = await (await stopped).json();
  await view.sees(`Purged ${count.toLocaleString("en")} message`);
  await expectSoon(() => view.value("Waiting")).toBe((5000 - count).toLocaleString("en"));
});

test("a paused queue delivers nothing, says why, and delivers again when resumed", async () => {
  const inbox = await stomp.subscribe("/queue/pause");
  const view = await openQueue("pause");
  await view.button("Pause").click();
  await view.button("Resume").waitFor();
  await stomp.send("/queue/pause", "patient");
  await bodiesShown(view).toEqual(["patient"]);
  await view.sees("which an operator has paused");
  expect(inbox.all).toEqual([]);

  await view.button("Resume").click();
  expect(await inbox.texts(1)).toEqual(["patient"]);
});

test("a queue is created, and deleted only once it has no consumer", async () => {
  const view = await openConsole(A, "queues");
  await view.button("New queue").click();
  await view.page.keyboard.type("short-lived");
  await view.confirm("Create");
  await view.sees("No messages");

  const consumer = await stomp.subscribe("/queue/short-lived");
  view.expectFailedRequests(/409.*\/destinations\?/);
  await view.button("Delete queue").click();
  await view.button("Delete", view.dialog).click();
  await view.sees(/consumer/, view.dialog.getByRole("alert"));
  await consumer.unsubscribe();
  await view.confirm("Delete");
  await view.page.getByLabel("Search queues").fill("short-lived");
  await view.sees("No queues match “short-lived”");
});

test("dead letters are grouped by cause, and one group is replayed to where it came from", async () => {
  const view = await openConsole(A, "dead-letters");
  await view.sees("No dead letters in any dead-letter queue");

  await stomp.sendAll("/queue/failing", ["a", "b", "c"]);
  const amqp = await connectAmqp(A.ports.amqp);
  for (const { text, delivery } of await (await amqp.receiver("failing", { autoaccept: false })).take(3)) {
    delivery.reject({ condition: "app:failed", description: text === "b" ? "timed out" : MARKUP });
    // rhea would give deliveries that are settled in one tick the same outcome.
    await amqp.browse("failing");
  }
  await amqp.close();
  await expectSoon(() => stomp.held("/queue/ActiveMQ.DLQ")).toHaveLength(3);

  await view.button("Read the dead letters").click();
  await expectSoon(() => view.column("causes", "Count")).toEqual(["2", "1"]);
  expect(await view.column("causes", "Came from")).toEqual(["queue://failing", "queue://failing"]);
  await view.button("Replay", view.row(MARKUP)).click();
  await view.confirm("Replay");
  expect(await stomp.held("/queue/failing")).toEqual(["a", "c"]);

  await expectSoon(() => view.column("causes", "Count")).toEqual(["1"]);
  await view.page.getByRole("link", { name: "timed out" }).click();
  await view.button("b").click();
  expect(await view.value("Dead-letter cause", view.dialog)).toContain("timed out");
});

test("a dropped message is listed with its reason", async () => {
  const destination = `dropped ${MARKUP}`;
  await stomp.send(`/queue/${destination}`, "late", { persistent: false, expires: 1 });
  const view = await openConsole(A, "dead-letters");
  await view.link("Recently dropped").click();
  await view.sees("expired", view.row(destination));
});
