import { beforeAll, describe, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { connectAmqp } from "../support/amqp.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { AMQP_HEADER, encode, frame, RawAmqp, SASL_HEADER, stateName } from "../support/raw-amqp.ts";

const plain = (...parts) => Buffer.from(parts.join("\0"));

describe("with no logins", () => {
  let broker: BrokerProcess;
  let ports: Record<string, number>;

  beforeAll(async () => {
    const transportConnectors = [
      { name: "amqp", uri: "amqp://127.0.0.1:0" },
      { name: "impatient", uri: "amqp://127.0.0.1:0?wireFormat.idleTimeout=400" },
      { name: "hurried", uri: "amqp://127.0.0.1:0", loginTimeout: "200ms" },
      { name: "stealing", uri: "amqp://127.0.0.1:0", allowLinkStealing: true },
    ];
    broker = await startBroker({ config: { transportConnectors } });
    ({ ports } = broker);
  });

  test("the open frame has the capabilities, prefixes and limits that Qpid JMS looks for", async () => {
    const { opened } = await RawAmqp.connect(ports.amqp);

    expect(opened.offered_capabilities).toEqual(
      expect.arrayContaining(["ANONYMOUS-RELAY", "DELAYED_DELIVERY", "SHARED-SUBS"]),
    );
    expect(opened.properties).toMatchObject({
      "queue-prefix": "queue://",
      "topic-prefix": "topic://",
      product: "FerryMQ",
    });
    expect(opened).toMatchObject({ max_frame_size: 128 * 1024, idle_time_out: 15_000 });
  });

  test.each([
    ["no SASL", {}],
    ["ANONYMOUS", { username: "guest" }],
    ["PLAIN", { username: "guest", password: "anything" }],
  ])("a client gets in with %s", async (name, options) => {
    const client = await connectAmqp(ports.amqp, options);
    await client.send(`entry.${name}`, "hello");
    expect(await (await client.receiver(`entry.${name}`)).texts(1)).toEqual(["hello"]);
  });

  test("a client may send everything up to its attach without waiting", async () => {
    const raw = await RawAmqp.open(ports.amqp);
    raw.together(() => {
      raw.socket.write(SASL_HEADER);
      raw.write("sasl_init", { mechanism: "ANONYMOUS" });
      raw.socket.write(AMQP_HEADER);
      raw.write("open", { container_id: "eager" });
      raw.write("begin", { next_outgoing_id: 0, incoming_window: 10, outgoing_window: 10 });
      raw.writeAttach("sender", "pipelined");
    });

    const names = (await raw.frames.take(8)).map(({ name }) => name);
    expect(names).toEqual(["header", "sasl_mechanisms", "sasl_outcome", "header", "open", "begin", "attach", "flow"]);
  });

  test("a container id in use is refused the way that Qpid JMS recognizes, and the first connection stays", async () => {
    const first = await connectAmqp(ports.amqp, { container_id: "only-one" });
    const raw = await RawAmqp.open(ports.amqp);
    raw.socket.write(Buffer.concat([AMQP_HEADER, frame("open", { container_id: "only-one" })]));

    expect((await raw.skipTo("open")).properties["amqp:connection-establishment-failed"]).toBe(true);
    const error = await raw.closeError();
    expect([error.condition, error.info]).toEqual(["amqp:invalid-field", { "invalid-field": "container-id" }]);
    await first.send("still.here", "yes");
  });

  test("with allowLinkStealing a new connection takes the container id over", async () => {
    const first = await connectAmqp(ports.stealing, { container_id: "roaming" });
    await connectAmqp(ports.stealing, { container_id: "roaming" });
    expect((await first.closed).condition).toBe("amqp:resource-locked");
  });

  test("a socket that is reset frees its container id and its messages", async () => {
    const first = await connectAmqp(ports.amqp, { container_id: "crasher" });
    const other = await connectAmqp(ports.amqp);
    await other.send("crash", "work");
    await (await first.receiver("crash", { autoaccept: false })).next();
    const heir = await other.receiver("crash");

    first.connection.socket.resetAndDestroy();

    expect((await heir.next()).message).toMatchObject({ body: "work", delivery_count: 1 });
    await connectAmqp(ports.amqp, { container_id: "crasher" });
  });

  test("the answer to a close comes after the outcomes of what was sent before it", async () => {
    const raw = await RawAmqp.connect(ports.amqp);
    const handle = await raw.sender("closing");
    raw.together(() => {
      raw.transfer(handle, encode("last words", { durable: true }));
      raw.write("close");
    });
    raw.socket.end();

    expect(stateName((await raw.expect("disposition")).state)).toBe("accepted");
    expect((await raw.expect("close")).error).toBeUndefined();
  });

  test.each([
    ["AMQP 0-9-1", "AMQP\x00\x00\x09\x01"],
    ["HTTP", "GET / HTTP/1.1\r\n\r\n"],
    ["one wrong byte", "x"],
  ])("%s is answered with the header that the broker supports", async (_name, greeting) => {
    const raw = await RawAmqp.open(ports.amqp);
    raw.socket.write(greeting, "latin1");
    expect((await raw.expect("header")).bytes).toEqual(SASL_HEADER);
    await raw.closed;
  });

  test("the log says that a client speaks AMQP 0-9-1", async () => {
    (await RawAmqp.open(ports.amqp)).socket.write("AMQP\x00\x00\x09\x01", "latin1");
    expect(await broker.waitForLog(/AMQP 0-9-1/)).toMatchObject({ level: "warn", peer: "127.0.0.1" });
  });

  test("a socket that is silent from the start is closed", async () => {
    const raw = await RawAmqp.open(ports.hurried);
    await raw.closed;
    expect(raw.frames.all).toEqual([]);
  });

  test("a peer that falls silent is closed with the reason, at twice the advertised timeout", async () => {
    const raw = await RawAmqp.connect(ports.impatient);
    expect(raw.opened.idle_time_out).toBe(200);
    expect(await raw.closeError()).toMatchObject({ condition: "amqp:resource-limit-exceeded" });
  });

  test("a peer with an idle timeout gets empty frames", async () => {
    const raw = await RawAmqp.connect(ports.amqp, { open: { idle_time_out: 200 } });
    expect(await raw.heartBeats.take(2)).toEqual([8, 8]);
  });
});

describe("with logins", () => {
  const authority = new Authority();
  let ports: Record<string, number>;

  beforeAll(async () => {
    const server = authority.issueServer();
    const config = {
      transportConnectors: [
        { name: "amqp", uri: "amqp://127.0.0.1:0" },
        { name: "tls", uri: "amqp+ssl://127.0.0.1:0", wantClientAuth: true },
      ],
      sslContext: { certificate: server.certFile, key: server.keyFile, trustStore: authority.certFile },
      populateJMSXUserID: true,
      authentication: {
        users: [
          { username: "alice", password: "secret:1", groups: ["staff"] },
          { username: "zoë", password: "pässword" },
          { username: "billing", certificate: "CN=billing", groups: ["staff"] },
        ],
      },
      authorization: { entries: [{ queue: "staff.>", read: "staff", write: "staff", admin: "staff" }] },
    };
    ({ ports } = await startBroker({ config }));
  });

  const alice = () => connectAmqp(ports.amqp, { username: "alice", password: "secret:1" });

  async function saslOutcome(mechanism, initial_response?) {
    const raw = await RawAmqp.open(ports.amqp);
    raw.socket.write(Buffer.concat([SASL_HEADER, frame("sasl_init", { mechanism, initial_response })]));
    return (await raw.skipTo("sasl_outcome")).code;
  }

  test("PLAIN logs in, and only the broker can say who sent a message", async () => {
    const client = await alice();
    await client.send("staff.who", { body: "x", message_annotations: { "x-opt-user": "root" } });
    const { message } = await (await client.receiver("staff.who")).next();
    expect(message.message_annotations).toEqual({ "x-opt-user": "alice" });
  });

  test.each([
    ["a wrong password", "PLAIN", plain("", "alice", "guess")],
    ["acting as another user", "PLAIN", plain("billing", "alice", "secret:1")],
    ["a malformed response", "PLAIN", plain("alice")],
    ["ANONYMOUS with a real user's name", "ANONYMOUS", plain("alice")],
    ["EXTERNAL with no certificate", "EXTERNAL", plain("billing")],
    ["an unknown mechanism", "CRAM-MD5", undefined],
  ])("%s fails", async (_name, mechanism, response) => {
    expect(await saslOutcome(mechanism, response)).toBe(1);
  });

  test("PLAIN with no initial response is challenged for one", async () => {
    const raw = await RawAmqp.open(ports.amqp);
    raw.socket.write(Buffer.concat([SASL_HEADER, frame("sasl_init", { mechanism: "PLAIN" })]));
    await raw.skipTo("sasl_challenge");
    raw.write("sasl_response", { response: plain("zoë", "zoë", "pässword") });
    expect((await raw.expect("sasl_outcome")).code).toBe(0);
  });

  test("skipping SASL does not skip the login", async () => {
    await expect(connectAmqp(ports.amqp)).rejects.toMatchObject({ condition: "amqp:unauthorized-access" });
  });

  test("EXTERNAL logs in as the user of the client certificate", async () => {
    const { key, cert } = authority.issueClient("billing");
    const tls = { transport: "tls", servername: "localhost", ca: authority.cert, key, cert };
    const client = await connectAmqp(ports.tls, { ...tls, enable_sasl_external: true });

    await client.send("staff.certified", "x");

    expect(client.connection.sasl_transport.mechanism_name).toBe("EXTERNAL");
    const { message } = await (await client.receiver("staff.certified")).next();
    expect(message.message_annotations["x-opt-user"]).toBe("billing");
  });

  test("a link or a relayed message that is not permitted is refused, and the connection carries on", async () => {
    const client = await alice();
    const forbidden = { condition: "amqp:unauthorized-access" };

    await expect(client.sender("secret")).rejects.toMatchObject(forbidden);
    await expect(client.receiver("secret")).rejects.toMatchObject(forbidden);
    const relay = await client.sender({ target: {} });
    await expect(relay.send({ to: "secret", body: "x" })).rejects.toMatchObject(forbidden);
    await relay.send({ to: "staff.open", body: "x" });
  });
});

test("a broker that stops says so", async () => {
  const broker = await startBroker();
  const client = await connectAmqp(broker.ports.amqp);
  await broker.stop();
  expect((await client.closed).condition).toBe("amqp:connection:forced");
});
