import { beforeAll, expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { eventually } from "../../test-support/waiting.ts";
import { type ActiveMqProcess, startActiveMq } from "../support/activemq.ts";
import { ADMIN, adminClient, OPERATORS } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { connectorTo, QUICK_RETRY, untilDemandKnown } from "../support/network.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { Relay } from "../support/relay.ts";
import { connectStomp, PERSISTENT, type StompClient } from "../support/stomp.ts";
import { LINK_IS_UP } from "./activemq-setup.ts";
import { held, stompAt } from "./setup.ts";

let ferry: BrokerProcess;
let old: ActiveMqProcess;
let relay: Relay;
let oldClient: StompClient;

beforeAll(async () => {
  const users = [
    { username: "old", password: "old's password", groups: "brokers" },
    { username: "app", password: "app's password" },
  ];
  const entries = [
    { queue: ">", read: "anonymous", write: "*", admin: "*" },
    { topic: ">", read: "anonymous", write: "*", admin: "*" },
  ];
  const compositeDestinations = ["both", "new"].map((name) => ({
    topic: `rule.${name}`,
    forwardOnly: false,
    forwardTo: [{ queue: `copies.${name}` }],
  }));
  const oldRules = ["both", "old"].map(
    (name) => `<compositeTopic name="rule.${name}" forwardOnly="false">
      <forwardTo><queue physicalName="copies.${name}"/></forwardTo>
    </compositeTopic>`,
  );
  ferry = await startBroker({
    config: {
      admin: OPERATORS,
      allowAnonymous: true,
      authentication: { users },
      authorization: { entries },
      compositeDestinations,
    },
  });
  relay = await Relay.open(ferry.ports.openwire);
  const elements = `<networkConnectors>
    <networkConnector name="drain" uri="static:(tcp://127.0.0.1:${relay.port})?${QUICK_RETRY.replace("&", "&amp;")}"
        userName="old" password="old's password">
      <staticallyIncludedDestinations><queue physicalName="pushed.>"/></staticallyIncludedDestinations>
    </networkConnector>
    <networkConnector name="ungranted" uri="static:(tcp://127.0.0.1:${ferry.ports.openwire})"
        userName="app" password="app's password"/>
  </networkConnectors>
  <destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
    ${oldRules.join("")}<virtualTopic name="VirtualTopic.&gt;" prefix="Consumer.*."/>
  </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>`;
  old = await startActiveMq({ elements });
  oldClient = await connectStomp(old.ports.stomp);
  await ferry.untilLogged(LINK_IS_UP);
});

test("an ActiveMQ needs the grant to act as a broker", async () => {
  await ferry.waitForLog(({ event, user }) => event === "link-refused" && user === "app");
});

test("a consumer on FerryMQ draws ActiveMQ's backlog and then its new messages, in order and with their headers", async () => {
  await oldClient.sendAll("/queue/orders", numbered(50), { ...PERSISTENT, colour: "red", "correlation-id": "c" });
  const inbox = await (await stompAt(ferry)).subscribe("/queue/orders");
  await oldClient.sendAll("/queue/orders", numbered(50, 50), PERSISTENT);
  expect(await inbox.texts(100)).toEqual(numbered(100));
  expect(inbox.all[0].headers).toMatchObject({ colour: "red", "correlation-id": "c", persistent: "true" });
  await eventually(async () => expect(await oldClient.browse("/queue/orders")).toEqual([]));
});

test("demand ends with its consumer, and a browser makes none", async () => {
  const client = await stompAt(ferry);
  await (await client.subscribe("/queue/left")).unsubscribe();
  await oldClient.send("/queue/browsed", "stays", PERSISTENT);
  await client.subscribe("/queue/browsed", { browser: true });
  await untilDemandKnown(old, ferry);
  await oldClient.send("/queue/left", "stays", PERSISTENT);
  await untilDemandKnown(old, ferry);
  for (const queue of ["/queue/left", "/queue/browsed"]) expect(await oldClient.browse(queue)).toHaveLength(1);
});

test("topics cross once, for each filter of an MQTT client, and a wildcard draws no advisory", async () => {
  const device = await RawMqtt.connect(ferry.ports.mqtt);
  for (const filter of ["news/a", "news/b", "#"]) await device.subscribe(filter);
  await untilDemandKnown(old, ferry);
  await oldClient.sendAll("/topic/news.a", ["first", "marker"]);
  expect(texts(await device.receiveUntil("marker"))).toEqual(["first"]);
  for (const filter of ["#", "news/a"]) await device.unsubscribe(filter);
  await untilDemandKnown(old, ferry);
  await oldClient.send("/topic/news.b", "marker");
  expect(await device.receiveUntil("marker")).toEqual([]);
  expect(ferry.log.filter(({ msg }) => msg === LINK_IS_UP)).toHaveLength(1);
});

test.each([
  ...["both", "old", "new"].map((name) => [`/topic/rule.${name}`, `/queue/copies.${name}`]),
  ["/topic/VirtualTopic.orders", "/queue/Consumer.A.VirtualTopic.orders"],
])("the rule from %s to %s fires once, whichever broker has it", async (topic, queue) => {
  const client = await stompAt(ferry);
  const [originals, copies] = [await client.subscribe(topic), await client.subscribe(queue)];
  await untilDemandKnown(old, ferry);
  await oldClient.sendAll(topic, numbered(20), PERSISTENT);
  expect(await originals.texts(20)).toEqual(numbered(20));
  await oldClient.send(queue, "20", PERSISTENT);
  expect(await copies.texts(21)).toEqual(numbered(21));
});

test("a reply crosses to a temporary queue on FerryMQ", async () => {
  const asker = await stompAt(ferry);
  const replies = await asker.subscribe("/temp-queue/replies");
  await asker.send("/queue/ask", "question", { "reply-to": "/temp-queue/replies" });
  const request = await (await (await stompAt(ferry)).subscribe("/queue/ask")).next();
  await untilDemandKnown(old, ferry);
  await oldClient.send(request.headers["reply-to"], "answer");
  expect(await replies.texts(1)).toEqual(["answer"]);
});

test("what ActiveMQ sends again after lost answers and a kill of FerryMQ is stored once", async () => {
  relay.loseAnswers();
  await oldClient.sendAll("/queue/pushed.a", numbered(20), PERSISTENT);
  await eventually(async () => expect(await held(ferry, "/queue/pushed.a")).toEqual(numbered(20)));
  await ferry.crash();
  await ferry.untilLogged(LINK_IS_UP);
  await eventually(async () => expect(await oldClient.browse("/queue/pushed.a")).toEqual([]));
  expect(await held(ferry, "/queue/pushed.a")).toEqual(numbered(20));
});

test("a FerryMQ connector that is not duplex sends to ActiveMQ, and takes only replies", async () => {
  const caller = await startBroker({ config: { networkConnectors: [connectorTo(old.ports.openwire)] } });
  const asker = await stompAt(caller);
  await oldClient.send("/queue/not-drawn", "stays", PERSISTENT);
  await asker.subscribe("/queue/not-drawn");
  const replies = await asker.subscribe("/temp-queue/replies");
  await asker.send("/queue/one-way", "question", { "reply-to": "/temp-queue/replies" });
  await oldClient.send((await (await oldClient.subscribe("/queue/one-way")).next()).headers["reply-to"], "answer");
  expect(await replies.texts(1)).toEqual(["answer"]);
  expect(await oldClient.held("/queue/not-drawn")).toEqual(["stays"]);
});

test("a reload that takes the grant away closes the link, and the ActiveMQ can then be forgotten", async () => {
  const users = [{ username: "old", password: "old's password" }];
  await ferry.reload({ admin: OPERATORS, allowAnonymous: true, authentication: { users } });
  await ferry.waitForLog("A link with an ActiveMQ is down");
  const admin = adminClient(ferry, ADMIN);
  const [{ from, state }] = (await admin.call("getNetwork", {})).links;
  expect(state).toBe("down");
  await admin.call("forgetBroker", { id: from });
  expect((await admin.call("getNetwork", {})).links).toEqual([]);
});
