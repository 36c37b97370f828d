import { beforeAll, expect, test } from "vitest";
import { expectSoon } from "../../test-support/waiting.ts";
import { adminClient } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp, type StompClient } from "../support/stomp.ts";
import { addressOf, openConsole } from "./console.ts";

let broker: BrokerProcess;
let stomp: StompClient;

beforeAll(async () => {
  broker = await startBroker({ admin: true });
  stomp = await connectStomp(broker.ports.stomp);
});

async function fillInSend(view, kind, name, body, properties = []) {
  await view.button("Send a message").click();
  await view.name(kind, name);
  await view.dialog.getByLabel("Body").fill(body);
  for (const [property, value] of properties) {
    await view.button("Add a property", view.dialog).click();
    await view.dialog.getByLabel("Property name").last().fill(property);
    await view.dialog.getByLabel("Property value").last().fill(value);
  }
}

test("why takes a queue's name as STOMP and MQTT spell it", async () => {
  await stomp.send("/queue/backlog", "waits");
  const view = await openConsole(broker, "diagnose");
  for (const name of ["/queue/backlog", "$queue/backlog"]) {
    await view.visit("diagnose");
    await view.sees("Name a queue or topic");
    await view.name("Topic", name);
    await view.sees("Means queue://backlog, or $queue/backlog over MQTT");
    await view.button("Explain").click();
    await view.sees("1 message waits in queue://backlog");
  }
});

test("a message to a name in STOMP's or MQTT's spelling is delivered, and one that nobody reads says so", async () => {
  const orders = await stomp.subscribe("/queue/orders");
  const { client, messages } = await connectMqtt(broker.ports.mqtt);
  await client.subscribeAsync("dev/+/cmd");
  const view = await openConsole(broker, "queues");

  await fillInSend(view, "Queue", "/queue/orders", "an order");
  await view.confirm("Send");
  expect(await view.toast("Sent 1 message to queue://orders")).toBe("good");
  expect((await orders.next()).text).toBe("an order");

  await fillInSend(view, "Topic", "dev/pump-7/cmd", "stop");
  await view.sees("Means topic://dev.pump-7.cmd", view.dialog);
  await view.confirm("Send");
  expect(await messages.next()).toMatchObject({ topic: "dev/pump-7/cmd", text: "stop" });

  await fillInSend(view, "Topic", "dev/pump-7/cdm", "stop");
  await view.confirm("Send");
  expect(await view.toast("Nobody subscribes to this topic")).toBe("warning");
});

test("the headers that the empty pages advise take effect", async () => {
  const view = await openConsole(broker, "queues");
  await fillInSend(view, "Queue", "delayed", "later", [["AMQ_SCHEDULED_DELAY", "3600000"]]);
  await view.confirm("Send");
  await view.toast("Scheduled 1 message for queue://delayed");
  await fillInSend(view, "Topic", "door/front", "shut", [["ActiveMQ.Retain", "true"]]);
  await view.confirm("Send");
  await fillInSend(view, "Queue", "grouped", "first", [["JMSXGroupID", "customer-7"]]);
  await view.confirm("Send");

  const admin = adminClient(broker);
  expect((await admin.call("listScheduled", {})).items).toMatchObject([{ destinations: ["queue://delayed"] }]);
  expect((await admin.call("listRetained", {})).items).toMatchObject([{ destination: "topic://door.front" }]);
  expect((await admin.call("browse", { queue: "grouped" })).items).toMatchObject([{ groupId: "customer-7" }]);
});

test("bad Base64, two properties with one name, and a number out of range are refused in plain words", async () => {
  const view = await openConsole(broker, "queues");
  view.expectFailedRequests(/400/);
  const refusal = async (text) => {
    await view.button("Send", view.dialog).click();
    await view.sees(text, view.dialog.getByRole("alert"));
  };
  await fillInSend(view, "Queue", "refused", "aGVsbG8hZ", Array(2).fill(["colour", "red"]));
  await refusal("Two properties have the name colour");
  await view.button("Remove the property", view.dialog).first().click();
  await view.dialog.getByLabel("Bytes, typed as Base64").check();
  await refusal("The body is not Base64");
  expect((await adminClient(broker).call("listQueues", { search: "refused" })).total).toBe(0);

  await view.visit("connections?offset=99999999999999999999");
  await view.sees('The "offset" may be at most');
});

test("creating a queue that exists says so", async () => {
  await stomp.send("/queue/old.one", "x");
  const view = await openConsole(broker, "queues");
  await view.button("New queue").click();
  await view.name("Queue", "$queue/old/one");
  await view.confirm("Create");
  expect(await view.toast("queue://old.one exists already")).toBe("warning");
});

test("a search takes MQTT's spelling, and rows show it whole, even for long names that differ at the end", async () => {
  const long = `spBv1.0/${"a-long-level/".repeat(12)}`;
  const { client } = await connectMqtt(broker.ports.mqtt);
  for (const topic of ["plant/10.0.0.7/temp", `${long}left`, `${long}right`]) {
    await client.publishAsync(topic, "1", { qos: 1, retain: true });
  }
  const view = await openConsole(broker, "topics");
  await view.page.getByLabel("Search topics").fill("10.0.0.7");
  await expectSoon(() => view.column("topics", "Name")).toEqual(["plant/10.0.0.7/temp"]);
  await view.sees("plant.10/0/0/7.temp over other protocols");

  for (const page of ["topics", "retained"]) {
    await view.visit(`${page}?search=spBv1.0`);
    await view.page.getByLabel(`Search ${page}`).waitFor();
    for (const end of ["left", "right"]) {
      expect(await view.link(long + end).evaluate((link) => link.scrollWidth - link.clientWidth)).toBe(0);
    }
  }
});

test("a pattern is tailed from a field, and the tail keeps its selector over a change of tab", async () => {
  const view = await openConsole(broker, "topics");
  await view.page.getByLabel("Topic or pattern to tail").fill("meters/+/power");
  await view.button("Tail").click();
  await view.sees("topic://meters.*.power");
  await view.filter("phase = '2'");
  await view.link("Trace").click();
  await view.sees("Waiting for a message");
  await view.link("Live tail").click();
  await view.sees("Listening");
  await view.sees(/^Live$/);

  for (const phase of [1, 2]) await stomp.send("/topic/meters.hall.power", `phase ${phase}`, { phase });
  await expectSoon(() => view.column("messages", "Body")).toEqual(["phase 2"]);
});

test("a tail on a mistyped topic creates nothing, and says that it does not exist", async () => {
  const view = await openConsole(broker, addressOf("topic", { name: "pirces.eu" }));
  await view.sees(/^Live$/);
  await view.sees("Does not exist yet");
  expect((await adminClient(broker).call("listTopics", { search: "pirces" })).total).toBe(0);
});

test("a consumer's link leads to its own connection and no other", async () => {
  const consumer = await connectStomp(broker.ports.stomp, { "client-id": "the-consumer" });
  await consumer.subscribe("/queue/linked");
  const [{ id }] = (await adminClient(broker).call("listConnections", { search: "the-consumer" })).items;
  await connectStomp(broker.ports.stomp, { "client-id": `${id}0` });
  const view = await openConsole(broker, addressOf("queue", { name: "linked", tab: "consumers" }));
  await view.link("the-consumer").click();
  await expectSoon(() => view.column("connections", "Client")).toEqual(["the-consumer"]);

  await consumer.disconnect();
  await view.sees("This connection has ended");
});
