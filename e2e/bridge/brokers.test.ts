import { once } from "node:events";
import https from "node:https";
import { beforeAll, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { deadLetters, startEdge, untilStatus } from "./bridge.ts";

const SCHEMES = ["mqtt", "mqtts", "ws", "wss", "amqp", "amqps"];
const V5 = { protocolVersion: 5 } as const;
const LOGIN = { username: "plant", password: "tide-table" };

const logins: (string | undefined)[] = [];
let far: BrokerProcess;
let edge: BrokerProcess;

beforeAll(async () => {
  const authority = new Authority();
  const [server, client] = [authority.issueServer(), authority.issueClient("plant")];
  const listeners = { mqtt: "mqtt", mqtts: "mqtt+ssl", ws: "ws", wss: "wss", amqp: "amqp", amqps: "amqp+ssl" };
  const everything = { read: ["plants"], write: ["plants"], admin: ["plants"] };
  far = await startBroker({
    config: {
      transportConnectors: Object.entries(listeners).map(([name, scheme]) => ({
        name,
        uri: `${scheme}://127.0.0.1:0${name === "mqtts" ? "?needClientAuth=true" : ""}`,
      })),
      sslContext: { certificate: server.certFile, key: server.keyFile, trustStore: authority.certFile },
      authentication: { users: [{ ...LOGIN, groups: ["plants"] }] },
      authorization: { entries: [{ topic: "plant.>", ...everything }] },
    },
  });
  const sslContext = { trustStore: authority.certFile, certificate: client.certFile, key: client.keyFile };
  const bridge = (name: string, scheme: string, routes: object[]) => ({
    ...{ name, url: `${scheme}://127.0.0.1:${far.ports[scheme]}`, routes },
    ...{ userName: LOGIN.username, password: LOGIN.password },
  });
  const both = (scheme: string) => {
    const remotePrefix = scheme.startsWith("amqp") ? "plant." : "plant/";
    return [{ topic: `${scheme}.>`, direction: "both", remotePrefix }];
  };
  const web = https.createServer({ ...server, ca: authority.cert, requestCert: true }, (request, response) => {
    logins.push(request.headers.authorization);
    response.end();
  });
  await once(web.listen(0, "127.0.0.1"), "listening");
  cleanUpLater(() => web.close().closeAllConnections());
  const hook = { url: `https://127.0.0.1:${web.address().port}/`, routes: [{ topic: "hook" }] };
  edge = await startEdge(
    { name: "hook", ...hook, sslContext, userName: "ann", password: "tide" },
    { name: "doubting-hook", ...hook },
    ...SCHEMES.map((scheme) => ({
      ...bridge(scheme, scheme, both(scheme)),
      ...(/^(mqtts|wss|amqps)$/.test(scheme) && { sslContext }),
    })),
    bridge("doubting", "amqps", [{ topic: "doubted" }]),
    { ...bridge("stranger", "mqtt", [{ topic: "strange" }]), password: "wrong" },
    { ...bridge("amqp-stranger", "amqp", [{ topic: "strange" }]), password: "wrong" },
    bridge("barred", "amqp", [{ queue: "barred" }, { queue: "open", remote: "topic://plant.open" }]),
  );
});

test.each(SCHEMES)("over %s, properties, expiry and reply addresses cross both ways with no echo", async (scheme) => {
  await untilStatus(edge, scheme, { state: "up" });
  const [here, there] = [
    await connectMqtt(edge.ports.mqtt, V5),
    await connectMqtt(far.ports.mqtt, { ...V5, ...LOGIN }),
  ];
  await here.client.subscribeAsync(`${scheme}/#`, { qos: 2, rap: true, nl: true });
  await there.client.subscribeAsync(`plant/${scheme}/#`, { qos: 2, rap: true, nl: true });
  const isAmqp = scheme.startsWith("amqp");
  const properties = { contentType: "text/plain", correlationData: Buffer.from("c1"), userProperties: { unit: "C" } };
  const options = (responseTopic: string) =>
    ({ qos: 2, retain: true, properties: { ...properties, responseTopic, messageExpiryInterval: 600 } }) as const;
  const arrival = (topic: string, responseTopic: string, retain = true) => ({
    ...{ topic, retain, qos: isAmqp ? 1 : 2 },
    properties: { ...properties, responseTopic, messageExpiryInterval: expect.closeTo(600, -2) },
  });

  await here.client.publishAsync(`${scheme}/up`, "up", options(`${scheme}/answers`));
  expect(await there.messages.next()).toMatchObject(arrival(`plant/${scheme}/up`, `plant/${scheme}/answers`));
  await there.client.publishAsync(`plant/${scheme}/down`, "down", options(`plant/${scheme}/replies`));
  // A broker does not tell its AMQP consumers that a device set the flag.
  expect(await here.messages.next()).toMatchObject(arrival(`${scheme}/down`, `${scheme}/replies`, !isAmqp));
  const large = "x".repeat(2_000_000);
  await here.client.publishAsync(`${scheme}/up`, large, { qos: 0 });
  expect(await there.messages.next()).toMatchObject({ text: large, qos: 0, retain: false });
  await there.client.publishAsync(`plant/${scheme}/down`, large, { qos: 1 });
  expect((await here.messages.next()).text).toBe(large);
  await untilStatus(edge, scheme, { sent: 2, received: 2, waiting: 0 });
});

test.each([
  ["doubting", /certificate/],
  ["stranger", /refused the connection: bad user name or password/],
  ["amqp-stranger", /authenticate/],
])("the bridge %s says why it is down", async (name, cause) => {
  await untilStatus(edge, name, { state: "down", lastError: expect.stringMatching(cause) });
});

test("an AMQP address that is refused dead-letters its messages, and holds up no other", async () => {
  const there = await connectMqtt(far.ports.mqtt, LOGIN);
  await there.client.subscribeAsync("plant/open", { qos: 1 });
  const here = await connectStomp(edge.ports.stomp);
  await here.send("/queue/barred", "no");
  await here.send("/queue/open", "yes");
  expect(await there.messages.texts(1)).toEqual(["yes"]);
  expect(await deadLetters(edge, 1)).toEqual([["no", expect.stringContaining("unauthorized-access")]]);
});

test("an AMQP route reaches more topics than it keeps links for", async () => {
  const there = await connectMqtt(far.ports.mqtt, LOGIN);
  await there.client.subscribeAsync("plant/amqp/many/+", { qos: 1 });
  const here = await connectStomp(edge.ports.stomp);
  for (const first of [0, 250]) {
    const texts = Array.from({ length: 250 }, (_, index) => `${first + index}`);
    await Promise.all(texts.map((text) => here.send(`/topic/amqp.many.${text}`, text)));
    expect((await there.messages.texts(250)).sort()).toEqual(texts.sort());
  }
  await untilStatus(edge, "amqp", { state: "up", waiting: 0 });
  expect(edge.log.filter(({ bridge, level }) => bridge === "amqp" && level === "warn")).toEqual([]);
});

test("an https webhook shows its certificate and login, and checks the server's certificate", async () => {
  await (await connectStomp(edge.ports.stomp)).send("/topic/hook", "x");
  await untilStatus(edge, "hook", { sent: 1 });
  await untilStatus(edge, "doubting-hook", { state: "down", lastError: expect.stringContaining("certificate") });
  expect(logins).toEqual([`Basic ${btoa("ann:tide")}`]);
});
