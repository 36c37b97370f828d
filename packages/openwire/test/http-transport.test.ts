import { setImmediate as settled } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { Destination, Message, Persistence } from "@ferrymq/commands";
import { expect, test } from "vitest";
import { HttpTransport } from "../src/http/index.ts";
import { FIRST_REQUEST_MS, LINGER_MS, POLL_MS } from "../src/http/tunnel.ts";
import { readCommand } from "../src/http/xstream-reader.ts";
import { writeCommand } from "../src/http/xstream-writer.ts";
import { CONSUMER_ID, Harness, LOGIN, QUEUE, textMessage } from "./harness.ts";

const KEEP_ALIVE = { kind: "keepAliveInfo" };
const xmlOf = (command) => Buffer.concat([...writeCommand(command).pieces]).subarray(4);
const messageOf = (bytes) => textMessage({ kind: "bytesMessage", content: Buffer.alloc(bytes) });

/** The transport, with room for two clients, before the harness's core. */
class HttpHarness extends Harness {
  constructor() {
    super({ protocol: { accept: (_pipe, context) => new HttpTransport(context, 2) } });
  }

  static async loggedIn() {
    const harness = new HttpHarness();
    await harness.request("HEAD");
    await harness.post(LOGIN);
    expect([(await harness.poll()).command.kind, (await harness.poll()).command.kind]).toEqual([
      "brokerInfo",
      "response",
    ]);
    return harness;
  }

  /** Resolves with a record that is filled in when the response comes. */
  async request(method, { body = Buffer.alloc(0), peer = {}, isWritten = true, ...headers } = {}) {
    const result = {};
    const closed = new Promise((resolve) => Object.assign(result, { leave: resolve }));
    void this.handler.serve({
      method,
      closed,
      peer: { address: "127.0.0.1", port: 1, ...peer },
      header: (name) => ({ clientid: "a", ...headers })[name],
      readBody: async (maxBytes) => (body.length > maxBytes ? undefined : body),
      respond: async ({ status, headers, body }) => {
        const command = body.pieces && readCommand(Buffer.concat([...body.pieces]).subarray(4));
        Object.assign(result, { status, command, headers: Object.fromEntries(headers) });
        result.leave();
        return isWritten;
      },
    });
    await (headers["content-type"] === undefined ? undefined : closed);
    await settled();
    return result;
  }

  poll(options?) {
    return this.request("GET", options);
  }

  post(command, options = {}) {
    return this.request("POST", { body: xmlOf(command), ...options });
  }

  async deliver(count) {
    await this.post({ kind: "consumerInfo", consumerId: CONSUMER_ID, destination: QUEUE, prefetch: 1000 });
    const fields = { destination: Destination.parse("orders"), persistence: Persistence.none, timestamp: 0 };
    const message = new Message({ ...fields, body: Buffer.from("x") });
    for (let left = count; left > 0; left--) this.emitDelivery({ message, qos: 1 });
  }
}

test("a poll that finds nothing is answered with a keep-alive", async () => {
  const harness = await HttpHarness.loggedIn();
  const poll = await harness.poll();
  expect([poll.status, (await harness.poll()).status]).toEqual([undefined, 409]);

  harness.clock.advance(POLL_MS);
  expect(poll).toMatchObject({ status: 200, command: KEEP_ALIVE });
});

test.each([
  ["gives up its poll", async (harness) => (await harness.poll()).leave()],
  ["sends a class that is no command", (harness) => harness.request("POST", { body: Buffer.from("<string/>") })],
  ["says goodbye", (harness) => harness.post({ kind: "shutdownInfo" })],
  [
    "could not be given a command",
    (harness) => harness.poll({ isWritten: false }).then(() => harness.clock.advance(POLL_MS)),
  ],
])("the connection ends when its client %s", async (_what, act) => {
  const harness = await HttpHarness.loggedIn();
  await act(harness);
  await settled();

  expect(harness.isCoreClosed).toBe(true);
  expect((await harness.post(KEEP_ALIVE)).status).toBe(410);
});

test("a client that makes no request for 90 seconds is gone", async () => {
  const harness = await HttpHarness.loggedIn();
  harness.clock.advance(89_000);
  await harness.post(KEEP_ALIVE);
  harness.clock.advance(89_000);
  expect(harness.isCoreClosed).toBe(false);

  harness.clock.advance(1000);
  expect(harness.isCoreClosed).toBe(true);
});

test("a client that is cut off reads why, but not the messages that the core has taken back", async () => {
  const harness = await HttpHarness.loggedIn();
  await harness.deliver(3);
  harness.emit({ kind: "closed", refusal: { reason: "slow-consumer", message: "Too slow" } });

  expect((await harness.poll()).command.exception.message).toContain("Too slow");
  expect((await harness.poll()).status).toBe(410);
});

test("a client that does not poll is congested, until it has caught up", async () => {
  const harness = await HttpHarness.loggedIn();
  const reports = () => harness.submitted("setCongested").map(({ congested }) => congested);
  await harness.deliver(64);
  expect(reports()).toEqual([true]);

  for (let count = 0; count < 33; count++) expect((await harness.poll()).command.kind).toBe("messageDispatch");
  expect(reports()).toEqual([true, false]);
});

test("a throttled client's POST waits, however long, and is not read until there is room", async () => {
  const harness = await HttpHarness.loggedIn();
  harness.emit({ kind: "throttle", paused: true });
  const post = await harness.post(textMessage());
  harness.clock.advance(600_000);
  expect([post.status, harness.submitted("send").length]).toEqual([undefined, 0]);

  harness.emit({ kind: "throttle", paused: false });
  await settled();
  expect([post.status, harness.submitted("send").length]).toEqual([200, 1]);
});

test("a command may have 256 KiB before the login, and the listener's maxFrameSize after it", async () => {
  const stranger = new HttpHarness();
  await stranger.request("HEAD");
  expect((await stranger.post(messageOf(200_000))).status).toBe(413);

  const harness = await HttpHarness.loggedIn();
  expect((await harness.post(messageOf(700_000))).status).toBe(200);
  expect((await harness.post(messageOf(800_000))).status).toBe(413);
  expect(harness.submitted("send")).toHaveLength(1);
});

test("a compressed command has the same limit once it is unpacked", async () => {
  const harness = await HttpHarness.loggedIn();
  const post = (bytes) =>
    harness.request("POST", { body: gzipSync(xmlOf(messageOf(bytes))), "content-type": "application/x-gzip" });

  expect([(await post(700_000)).status, (await post(800_000)).status]).toEqual([200, 400]);
  expect(harness.submitted("send")).toHaveLength(1);
});

test("knowing a clientID is not enough to use its connection", async () => {
  const harness = new HttpHarness();
  const elsewhere = { address: "192.0.2.1" };
  const polling = (await harness.request("HEAD")).headers["Set-Cookie"];
  const posting = (await harness.post(LOGIN)).headers["Set-Cookie"];
  const statuses = async (peer, cookies = []) => [
    (await harness.post(KEEP_ALIVE, { peer, cookie: cookies[0] })).status,
    (await harness.poll({ peer, cookie: cookies[1] })).status,
  ];

  expect(await statuses(elsewhere)).toEqual([403, 403]);
  expect(await statuses({ certificate: { fingerprint256: "other" } }, [posting, polling])).toEqual([403, 403]);
  expect(await statuses(elsewhere, [posting, polling])).toEqual([200, 200]);
  expect(await statuses({})).toEqual([403, 403]);
  expect((await harness.request("HEAD")).status).toBe(400);
  expect(harness.isCoreClosed).toBe(false);
});

test("a listener has a limit of clients, and one that is never heard from again frees its place", async () => {
  const harness = new HttpHarness();
  const open = async (clientid) => (await harness.request("HEAD", { clientid })).status;
  expect([await open("a"), await open("b"), await open("c")]).toEqual([200, 200, 503]);

  harness.clock.advance(FIRST_REQUEST_MS + LINGER_MS);
  expect(await open("c")).toBe(200);
});

test("OPTIONS offers compression, and a web page is refused", async () => {
  const harness = await HttpHarness.loggedIn();
  expect(await harness.request("OPTIONS", { clientid: undefined })).toMatchObject({
    status: 200,
    headers: { "Accepts-Encoding": "gzip" },
  });
  expect((await harness.post(textMessage(), { origin: "http://rebound.example" })).status).toBe(403);
  expect(harness.submitted("send")).toEqual([]);
});
