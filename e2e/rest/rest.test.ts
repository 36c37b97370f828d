import { once } from "node:events";
import net from "node:net";
import rhea from "rhea";
import { beforeAll, describe, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { eventually } from "../../test-support/waiting.ts";
import { adminClient, beginRequest, type HttpOptions, request } from "../support/admin.ts";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { runProgram } from "../support/programs.ts";
import { connectStomp, type StompClient } from "../support/stomp.ts";

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const authority = new Authority("REST");

let broker: BrokerProcess;
let stomp: StompClient;

beforeAll(async () => {
  const { certFile, keyFile } = authority.issueServer();
  const transportConnectors = [
    ...["stomp", "amqp", "http", "https"].map((scheme) => ({ uri: `${scheme}://127.0.0.1:0` })),
    { name: "small", uri: "http://127.0.0.1:0", maxFrameSize: "1kb" },
    { name: "hasty", uri: "http://127.0.0.1:0", loginTimeout: "100ms" },
  ];
  const sslContext = { certificate: certFile, key: keyFile };
  broker = await startBroker({ admin: true, config: { transportConnectors, sslContext } });
  stomp = await connectStomp(broker.ports.stomp);
});

const rest = (target: string, options?: HttpOptions) => request(broker.ports.http, `/api/message/${target}`, options);
const take = (queue: string, options?: HttpOptions) => rest(`${queue}?type=queue&readTimeout=0`, options);
const queueShows = (queue: string, figures: object) =>
  eventually(async () => expect(await adminClient(broker).call("getQueue", { queue })).toMatchObject(figures));
const subscribersOf = async (search: string) => (await adminClient(broker).call("listSubscriptions", { search })).total;

test("a large body, which is written in pieces, arrives whole and is consumed", async () => {
  const body = "0123456789".repeat(300_000);
  await rest("large?type=queue", { body });
  expect((await take("large")).text === body).toBe(true);
  expect(await stomp.held("/queue/large")).toEqual([]);
});

describe("sending", () => {
  test("options and outer spaces are no part of a name, and an expiry before 1970 is never", async () => {
    await rest("%20spelt%3Fa=b?type=queue&JMSExpiration=-62135596800000", { body: "x" });
    expect((await take("spelt")).text).toBe("x");
  });

  test.each(["admin", "http"])("a form's body goes to a queue and back, on the %s port", async (listener) => {
    const target = `/api/message/TEST.${listener}?type=queue`;
    const sent = await request(broker.ports[listener], target, { body: "body=caf%C3%A9+au+lait", headers: FORM });
    expect(sent).toMatchObject({ status: 200, text: "Message sent", raw: expect.arrayContaining(["messageID"]) });
    expect(await request(broker.ports[listener], target)).toMatchObject({
      status: 200,
      text: "café au lait",
      headers: { id: sent.headers.messageid, destination: `queue://TEST.${listener}` },
    });
    await queueShows(`TEST.${listener}`, { consumed: 1, waiting: 0 });
  });

  test("an https listener serves it too", async () => {
    const url = `https://127.0.0.1:${broker.ports.https}/api/message/secure?type=queue`;
    const script = `await fetch("${url}", { method: "POST", body: "sealed" })`;
    const env = { NODE_EXTRA_CA_CERTS: authority.certFile };
    await runProgram(process.execPath, ["--input-type=module", "-e", script], { env });
    expect((await take("secure")).text).toBe("sealed");
  });

  test("the default is a topic, a slash separates levels, and parameters become headers and properties", async () => {
    const messages = await stomp.subscribe("/topic/a.b");
    const query = "JMSCorrelationID=c1&JMSType=t&JMSReplyTo=r&JMSTimeToLive=600000&clientId=shop";
    await rest(`a/b?${query}`, { body: "body=x&size=2", headers: FORM });
    const { headers } = await messages.next();
    expect(headers).toMatchObject({ "correlation-id": "c1", type: "t", "reply-to": "/queue/r" });
    expect(headers).toMatchObject({ clientId: "shop", size: "2", priority: "5", persistent: "true" });
    expect(Number(headers.expires) - Number(headers.timestamp)).toBe(600_000);
    expect(headers).not.toHaveProperty("body");
  });

  test("action=unsubscribe with no clientId is a message's property, even beside a cookie", async () => {
    const headers = { ...FORM, cookie: "ferrymq-rest=earlier" };
    await rest("mailing?type=queue", { body: "action=unsubscribe&body=ann", headers });
    expect(await take("mailing")).toMatchObject({ text: "ann", headers: { action: "unsubscribe" } });
  });

  test.each([
    ["?destination=queue://named.one", "named.one"],
    ["queue://named.two", "named.two"],
    ["named%20three/?type=QUEUE", "named three"],
  ])("%s names a queue", async (target, queue) => {
    await rest(target, { body: "x" });
    await queueShows(queue, { waiting: 1 });
  });

  test.each([
    ["application/x-www-form-urlencoded", '{"a": "b=c&d+e%20"}', "text", '{"a": "b=c&d+e%20"}'],
    ["application/json", "[1]", "text", "[1]"],
    ["text/xml; charset=ISO-8859-1", Buffer.from("é", "latin1"), "text", "é"],
    ["application/octet-stream", "raw", "bytes", "raw"],
  ])("a body sent as %s arrives whole", async (type, body, kind, data) => {
    await rest("typed?type=queue", { body, headers: { "content-type": type } });
    expect((await adminClient(broker).call("receive", { queue: "typed" })).message?.body).toMatchObject({ kind, data });
  });

  test("a confirmed message survives kill -9, unless it was not persistent", async () => {
    const own = await startBroker({ admin: true });
    const target = "/api/message/kept?type=queue&readTimeout=0";
    await request(own.ports.admin, `${target}&JMSDeliveryMode=non_persistent`, { body: "fleeting" });
    await request(own.ports.admin, target, { body: "lasting" });
    await own.crash();
    expect((await request(own.ports.admin, target)).text).toBe("lasting");
  });

  test.each([
    ["", 400, "Name a destination"],
    ["a?type=qeue", 400, "type must be"],
    ["a?JMSPriority=10", 400, "JMSPriority"],
    ["a?JMSDeliveryMode=maybe", 400, "JMSDeliveryMode"],
    ["a?AMQ_SCHEDULED_DELAY=soon", 400, "AMQ_SCHEDULED_DELAY"],
    ["a%ff", 400, "%25"],
    ["a/*", 400, "wildcard"],
  ])("a POST to %j is refused with its cause", async (target, status, text) => {
    expect(await rest(target, { body: "x" })).toMatchObject({ status, text: expect.stringContaining(text) });
  });

  test.each([{}, { "transfer-encoding": "chunked" }])("a body past the limit is refused, with %j", async (headers) => {
    const send = (size: number) => request(broker.ports.small, "/api/message/a", { body: "x".repeat(size), headers });
    expect([(await send(1024)).status, (await send(1025)).status]).toEqual([200, 413]);
  });

  test("a request's line and headers may have 256 KiB", async () => {
    const send = (size: number) => rest("a", { body: "x", headers: { padding: "x".repeat(size) } });
    expect([(await send(255 * 1024)).status, (await send(256 * 1024)).status]).toEqual([200, 431]);
  });

  test("a connection that sends no request is closed, and that is no warning", async () => {
    const idle = net.connect(broker.ports.hasty, "127.0.0.1").resume();
    await once(idle, "close");
    await rest("a", { headers: { host: "marker.example" } });
    await broker.waitForLog("marker.example");
    expect(JSON.stringify(broker.log)).not.toContain("handshake");
  });

  test("a listener serves nothing but REST, and refuses other sites", async () => {
    expect((await request(broker.ports.http, "/api/v1/stats")).status).toBe(404);
    expect((await rest("a", { body: "x", headers: { origin: "https://elsewhere.example" } })).status).toBe(403);
  });
});

describe("consuming", () => {
  test("GET and DELETE each take one message and hold no other; HEAD takes none", async () => {
    await stomp.sendAll("/queue/three", ["a", "b", "c"]);
    expect((await take("three", { method: "HEAD" })).status).toBe(405);
    expect([(await take("three")).text, (await take("three", { method: "DELETE" })).text]).toEqual(["a", "b"]);
    await queueShows("three", { waiting: 1, inFlight: 0, consumers: 0 });
  });

  const FIREFOX = { "user-agent": "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0" };
  const CHROME = {
    "user-agent": "Mozilla/5.0 (X11) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36",
  };

  test.each([
    ["GET", FIREFOX, 403],
    ["GET", CHROME, 403],
    ["GET", { ...CHROME, "sec-fetch-site": "none", "sec-purpose": "prefetch;prerender" }, 403],
    ["GET", { ...CHROME, "sec-fetch-site": "none" }, 204],
    ["GET", { ...CHROME, host: "localhost:8161", referer: "http://localhost:8161/" }, 204],
    ["DELETE", CHROME, 204],
    ["GET", { "user-agent": "curl/8.5.0" }, 204],
    ["GET", { "user-agent": "Mozilla/5.0 (Windows NT; Windows NT 10.0; en-US) WindowsPowerShell/5.1" }, 204],
  ])("a browser must show that it means to consume: %s with %j gets %i", async (method, headers, status) => {
    expect((await take("unmeant", { method, headers })).status).toBe(status);
  });

  test("it waits for a message, and answers 204 if none comes", async () => {
    expect((await rest("awaited?type=queue&readTimeout=10")).status).toBe(204);
    await queueShows("awaited", { consumers: 0 });
    const waiting = rest("awaited?type=queue");
    await queueShows("awaited", { consumers: 1 });
    await stomp.send("/queue/awaited", "at last");
    expect((await waiting).text).toBe("at last");
  });

  test("a selector picks the message, and its properties are headers", async () => {
    for (const n of [1, 2]) {
      await rest(`picked?type=queue&n=${n}&JMSCorrelationID=c&JMSXGroupID=g${n}`, { body: `m${n}` });
    }
    expect(await take("picked", { headers: { selector: "n > 1" } })).toMatchObject({
      text: "m2",
      headers: { n: "2", jmscorrelationid: "c", jmsxgroupid: "g2" },
    });
    expect((await take("picked", { headers: { selector: "n >" } })).status).toBe(400);
  });

  test("bytes come back whole, and a map as JSON", async () => {
    await stomp.send("/queue/kinds", Buffer.from([0, 255]));
    await (await connectAmqp(broker.ports.amqp)).send("kinds", { body: { a: 1 } });
    expect((await take("kinds")).body).toEqual(Buffer.from([0, 255]));
    expect(await take("kinds")).toMatchObject({ text: '{"a":1}', headers: { "content-type": "application/json" } });
  });

  test("a binary correlation id survives a responder's echo, and a null property is left out", async () => {
    const amqp = await connectAmqp(broker.ports.amqp);
    const correlation_id = Buffer.of(0xff, 0);
    const asked = { body: "?", correlation_id: rhea.types.wrap_binary(correlation_id) };
    await amqp.send("asked", { ...asked, application_properties: { gone: null } });
    const { headers } = await take("asked");
    expect(headers).not.toHaveProperty("gone");
    await rest(`answered?type=queue&JMSCorrelationID=${headers.jmscorrelationid}`, { body: "!" });
    expect((await (await amqp.receiver("answered")).next()).message).toMatchObject({ correlation_id });
  });

  test("a message cannot set HTTP's own headers, split the response or become a page", async () => {
    const values = {
      "Set-Cookie": "a=b",
      Refresh: "0",
      "Content-Security-Policy": "none",
      "x\r\ny": "1\r\nInjected: yes",
      city: "Zürich",
      huge: "x".repeat(20_000),
    };
    const properties = Object.entries(values).map(([name, value]) => ({ name, value }));
    const body = "<script>alert(1)</script>";
    await adminClient(broker).call("send", { destination: "markup", body, contentType: "text/html", properties });

    const { headers, text } = await take("markup");
    expect(text).toBe(body);
    expect(headers).toMatchObject({
      "content-type": "text/plain; charset=utf-8",
      "content-security-policy": "sandbox; default-src 'none'",
      "property-set-cookie": "a=b",
      "x%0d%0ay": "1%0D%0AInjected: yes",
      city: "Z%C3%BCrich",
      "omitted-headers": "1",
    });
    for (const name of ["set-cookie", "refresh", "injected"]) expect(headers).not.toHaveProperty(name);
  });

  test("a client that gives up waiting takes nothing", async () => {
    const abandoned = beginRequest(broker.ports.http, "/api/message/abandoned?type=queue");
    await queueShows("abandoned", { consumers: 1 });
    abandoned.destroy();
    await queueShows("abandoned", { consumers: 0 });
    await stomp.send("/queue/abandoned", "safe");
    expect((await take("abandoned")).text).toBe("safe");
  });

  test.each([
    ["http", "/api/message/cut.http?type=queue", undefined],
    ["admin", "/api/v1/messages/receive", '{"queue": "cut.admin"}'],
  ])("on the %s port, a message whose response is cut off is not consumed", async (listener, target, body) => {
    const queue = `cut.${listener}`;
    await stomp.send(`/queue/${queue}`, Buffer.alloc(24 * 1024 * 1024, "x"), { persistent: false });
    const cut = beginRequest(broker.ports[listener], target, { body, headers: { "content-type": "application/json" } });
    const [response] = await once(cut, "response");
    await queueShows(queue, { inFlight: 1, consumed: 0 });
    response.on("error", () => {}).destroy();
    await queueShows(queue, { waiting: 1, inFlight: 0, consumed: 0 });
  });
});

describe("topics", () => {
  test("a clientId keeps its subscription between requests, until it unsubscribes", async () => {
    const poll = (clientId: string) => rest(`prices?clientId=${clientId}&readTimeout=0`);
    expect((await poll("ticker")).status).toBe(204);
    await stomp.sendAll("/topic/prices", ["1", "2"]);
    expect((await poll("other")).status).toBe(204);
    expect([(await poll("ticker")).text, (await poll("ticker")).text]).toEqual(["1", "2"]);

    await rest("?clientId=ticker&action=unsubscribe", { method: "POST" });
    expect(await subscribersOf("prices")).toBe(1);
  });

  test("so does a cookie, and oneShot ends it", async () => {
    const [cookie] = (await rest("scores?readTimeout=0")).headers["set-cookie"] as string[];
    await stomp.send("/topic/scores", "2:1");
    expect((await rest("scores?oneShot=true", { headers: { cookie: cookie.split(";")[0] } })).text).toBe("2:1");
    await eventually(async () => expect(await subscribersOf("scores")).toBe(0));
  });

  test("a second request cannot wait on a subscription that is in use", async () => {
    const first = rest("single?clientId=twin");
    await eventually(async () => expect(await subscribersOf("single")).toBe(1));
    expect((await rest("single?clientId=twin")).status).toBe(409);
    await stomp.send("/topic/single", "x");
    expect((await first).text).toBe("x");
  });

  test("another user cannot reach a subscription by its clientId", async () => {
    const [ann, bob] = ["ann", "bob"].map((user) => ({ user, password: `${user}-word` }));
    const users = [ann, bob].map(({ user, password }) => ({ username: user, password }));
    const { ports } = await startBroker({ admin: true, config: { authentication: { users } } });
    const poll = (login?: object) => request(ports.admin, "/api/message/mail?clientId=box&readTimeout=0", { login });
    await poll(ann);
    await request(ports.admin, "/api/message/mail", { login: ann, body: "for ann" });

    expect(await poll()).toMatchObject({
      status: 401,
      headers: { "www-authenticate": expect.stringMatching(/^Basic/) },
    });
    expect([(await poll(bob)).status, (await poll({ ...ann, password: "x" })).status]).toEqual([204, 401]);
    expect((await poll(ann)).text).toBe("for ann");
  });
});
