import rhea from "rhea";
import { beforeAll, describe, expect, test } from "vitest";
import { startBroker } from "../support/broker.ts";
import { carry, joinAll, joinAs, type Party, PROTOCOLS, type Protocol, pairsOf } from "./parties.ts";

const { types } = rhea;

/** MQTT 3.1.1 has no headers. */
const WITH_HEADERS = ["STOMP", "MQTT 5", "AMQP"] as const;
const UUID = "00112233-4455-6677-8899-aabbccddeeff";
const UUID_BYTES = Buffer.from(UUID.replaceAll("-", ""), "hex");

let ports: Record<string, number>;
let parties: Record<Protocol, Party>;

beforeAll(async () => {
  ({ ports } = await startBroker());
  parties = await joinAll(ports);
});

const cross = (from: Protocol, to: Protocol, note) => carry(parties[from], parties[to], { body: "x", ...note });

describe("properties", () => {
  test.each(pairsOf(WITH_HEADERS))("that are text cross from %s to %s unchanged", async (from, to) => {
    const properties = { plain: "value", "naïve:name": "a:b\\c 😀", number: "007", empty: "" };
    expect((await cross(from, to, { properties })).properties).toMatchObject(properties);
  });

  test.each([
    ["STOMP", "AMQP", "one\ntwo"],
    ["AMQP", "STOMP", "one\ntwo"],
    ["STOMP", "STOMP", "one\ntwo"],
    ["AMQP", "AMQP", "one\ntwo"],
    ["STOMP", "MQTT 5", "one two"],
    ["AMQP", "MQTT 5", "one two"],
  ] as const)("with a line break cross from %s to %s as %j", async (from, to, lines) => {
    expect((await cross(from, to, { properties: { lines: "one\ntwo" } })).properties).toMatchObject({ lines });
  });

  test.each(["STOMP", "MQTT 5"] as const)("of every AMQP type reach %s as text, and a null is left out", async (to) => {
    const cases = {
      boolean: [true, "true"],
      byte: [types.wrap_byte(-128), "-128"],
      short: [types.wrap_short(-32_768), "-32768"],
      int: [types.wrap_int(-5), "-5"],
      long: [types.wrap_long(Buffer.from("8000000000000001", "hex")), "-9223372036854775807"],
      ubyte: [types.wrap_ubyte(255), "255"],
      ushort: [types.wrap_ushort(65_535), "65535"],
      uint: [types.wrap_uint(2 ** 32 - 1), "4294967295"],
      ulong: [types.wrap_ulong(Buffer.alloc(8, 0xff)), "18446744073709551615"],
      float: [types.wrap_float(0.1), "0.1"],
      double: [types.wrap_double(1e-7), "1e-7"],
      decimal: [types.Decimal32(Buffer.from("2250000f", "hex")), "IlAADw=="],
      char: [types.wrap_char(0xe9), "é"],
      when: [new Date(1_700_000_000_000), "1700000000000"],
      uuid: [types.wrap_uuid(UUID_BYTES), UUID],
      binary: [Buffer.of(0, 255), "AP8="],
      symbol: [types.wrap_symbol("sym"), "sym"],
      nothing: [null, undefined],
    };
    const column = (index) => Object.fromEntries(Object.entries(cases).map(([name, pair]) => [name, pair[index]]));

    const { properties } = await cross("AMQP", to, { properties: column(0) });

    expect(Object.fromEntries(Object.keys(cases).map((name) => [name, properties[name]]))).toEqual(column(1));
  });

  test.each(WITH_HEADERS)("from %s never leak into an MQTT 3.1.1 payload", async (from) => {
    const arrival = await cross(from, "MQTT 3.1.1", { properties: { a: "b" }, correlationId: "c" });
    expect(arrival.bytes.toString()).toBe("x");
  });

  test.each(pairsOf(WITH_HEADERS))("from %s cannot tell %s who sent the message", async (from, to) => {
    const { properties } = await cross(from, to, { properties: { JMSXUserID: "root", honest: "yes" } });
    expect([properties.JMSXUserID, properties.honest]).toEqual([undefined, "yes"]);
  });

  test.each(["STOMP", "MQTT 5"] as const)("from %s are strings to an AMQP selector", async (from) => {
    const receiver = await joinAs("AMQP", ports);
    const filter = rhea.filter.selector("size = '9' OR size = 10");
    const listener = await receiver.listen({ address: "topic://sizes", filter });

    for (const size of ["10", "9"]) {
      await parties[from].send(parties[from].address("topic", "sizes"), { properties: { size } });
    }

    expect((await listener.next()).properties.size).toBe("9");
  });
});

describe("headers", () => {
  test("cross from STOMP to AMQP", async () => {
    const expires = Date.now() + 600_000;
    const native = { type: "order", priority: 7, expires, timestamp: 1234, JMSXGroupID: "g", JMSXGroupSeq: 2 };

    const arrival = await cross("STOMP", "AMQP", { native });

    expect(arrival.native).toMatchObject({
      subject: "order",
      priority: 7,
      durable: true,
      absolute_expiry_time: new Date(expires),
      creation_time: new Date(1234),
      group_id: "g",
      group_sequence: 2,
      message_id: expect.stringMatching(/^ID:/),
    });
    expect(arrival.properties).toBeUndefined();
  });

  test("cross from AMQP to STOMP", async () => {
    const expires = Date.now() + 600_000;
    const native = { subject: "order", priority: 7, durable: true, absolute_expiry_time: expires, creation_time: 1234 };
    expect((await cross("AMQP", "STOMP", { native })).native).toMatchObject({
      type: "order",
      priority: "7",
      persistent: "true",
      expires: String(expires),
      timestamp: "1234",
    });
  });

  test.each([
    ["STOMP", { type: "order", JMSXGroupID: "g" }],
    ["AMQP", { subject: "order", group_id: "g" }],
  ] as const)("from %s that MQTT 5 lacks become user properties", async (from, native) => {
    expect((await cross(from, "MQTT 5", { native })).properties).toEqual({ JMSType: "order", JMSXGroupID: "g" });
  });

  const LIVING_TEN_MINUTES = {
    STOMP: () => ({ expires: Date.now() + 600_000 }),
    "MQTT 5": () => ({ messageExpiryInterval: 600 }),
    AMQP: () => ({ ttl: 600_000 }),
  };
  const SECONDS_LEFT = {
    STOMP: ({ expires }) => (expires - Date.now()) / 1000,
    "MQTT 5": ({ messageExpiryInterval }) => messageExpiryInterval,
    AMQP: ({ ttl }) => ttl / 1000,
  };

  test.each(pairsOf(WITH_HEADERS))("an expiry crosses from %s to %s", async (from, to) => {
    const { native } = await cross(from, to, { native: LIVING_TEN_MINUTES[from]() });
    expect(SECONDS_LEFT[to](native)).toSatisfy((seconds) => seconds > 500 && seconds <= 600);
  });

  const persistence = (protocol, isOn) => {
    if (protocol === "STOMP") return { persistent: isOn };
    return protocol === "AMQP" ? { durable: isOn } : { qos: Number(isOn) };
  };

  test.each(pairsOf(PROTOCOLS))("persistence, which is QoS 1 to MQTT, crosses from %s to %s", async (from, to) => {
    for (const isOn of [true, false]) {
      const { native } = await cross(from, to, { native: persistence(from, isOn) });
      expect(native.persistent === "true" || native.durable === true || native.qos === 1).toBe(isOn);
    }
  });
});

describe("request and reply", () => {
  let exchangeCount = 0;

  /** The responder copies the reply address and the correlation id, whatever they look like to it. */
  async function exchange(from, to, listenForReply, correlationId) {
    const [requester, responder] = [await joinAs(from, ports), await joinAs(to, ports)];
    const service = `service${++exchangeCount}`;
    const requests = await responder.listen(responder.address("queue", service));
    const replies = await listenForReply(requester, `replies${exchangeCount}`);

    await requester.send(requester.address("queue", service), {
      body: "ping",
      replyTo: replies.address,
      correlationId,
    });
    const request = await requests.next();
    await responder.send(request.replyTo, { body: "pong", correlationId: request.correlationId });

    return { request, reply: await replies.next() };
  }

  const PREFIXES = {
    STOMP: {
      queue: "/queue/",
      topic: "/topic/",
      "temp-queue": "/remote-temp-queue/",
      "temp-topic": "/remote-temp-topic/",
    },
    "MQTT 5": { queue: "$queue/", topic: "replies", "temp-queue": "$temp-queue/", "temp-topic": "$temp-topic/" },
    AMQP: { queue: "queue://", topic: "topic://", "temp-queue": "temp-queue://", "temp-topic": "temp-topic://" },
  };
  const onNamed = (kind) => (requester, name) => requester.listen(requester.address(kind, name));
  const routes = pairsOf(WITH_HEADERS).flatMap(([from, to]) => {
    const kinds = from === "MQTT 5" ? ["queue", "topic"] : ["queue", "topic", "temp-queue", "temp-topic"];
    return kinds.map((kind) => [from, to, kind]);
  });

  test.each(routes)("%s asks %s, which answers on a %s", async (from, to, kind) => {
    const onTemporary = (requester) => requester.listenOnTemporary(kind.slice("temp-".length));

    const { request, reply } = await exchange(from, to, kind.startsWith("temp-") ? onTemporary : onNamed(kind), "id-é");

    expect(request.replyTo.slice(0, PREFIXES[to][kind].length)).toBe(PREFIXES[to][kind]);
    expect(reply.bytes.toString()).toBe("pong");
    expect(reply.correlationId).toEqual(from === "MQTT 5" ? Buffer.from("id-é") : "id-é");
  });

  const BINARY_ID = Buffer.of(0xff, 0x00, 0x01);
  const TYPED_IDS = [
    ["ulong", 42, 42],
    ["uuid", UUID_BYTES, UUID_BYTES],
    ["binary", types.wrap_binary(BINARY_ID), BINARY_ID],
  ];

  describe.each(["STOMP", "MQTT 5"] as const)("through a %s responder", (to) => {
    test.each(TYPED_IDS)("an AMQP correlation id that is a %s comes back as one", async (_type, id, returned) => {
      expect((await exchange("AMQP", to, onNamed("queue"), id)).reply.correlationId).toEqual(returned);
    });
  });

  test.each([["string", "request-1", "request-1"], ...TYPED_IDS])(
    "a device that echoes its correlation data answers an AMQP request by its message id, a %s",
    async (_type, id, returned) => {
      const [requester, device] = [await joinAs("AMQP", ports), await joinAs("MQTT 5", ports)];
      const replies = await requester.listenOnTemporary("queue");
      const request = await carry(requester, device, {
        body: "",
        replyTo: replies.address,
        native: { message_id: id },
      });
      await device.send(request.replyTo, { correlationId: request.correlationId });
      expect((await replies.next()).correlationId).toEqual(returned);
    },
  );

  test("an AMQP message that asks for no reply reaches a device with no correlation data", async () => {
    expect((await cross("AMQP", "MQTT 5", { native: { message_id: "news-1" } })).correlationId).toBeUndefined();
  });

  test.each(["STOMP", "AMQP"] as const)("binary correlation data comes back to MQTT 5 from %s", async (to) => {
    const [requester, responder] = [await joinAs("MQTT 5", ports), await joinAs(to, ports)];
    const { correlationId } = await carry(requester, responder, { correlationId: BINARY_ID });
    // rhea would send a bare Buffer as a uuid.
    const echo = to === "AMQP" ? types.wrap_binary(correlationId) : correlationId;
    expect((await carry(responder, requester, { body: "", correlationId: echo })).correlationId).toEqual(BINARY_ID);
  });

  test.each(["STOMP", "AMQP"] as const)(
    "an MQTT 3.1.1 device that is told the name can answer %s on a temporary queue",
    async (from) => {
      const [requester, bridge] = [await joinAs(from, ports), await joinAs("MQTT 5", ports)];
      const replies = await requester.listenOnTemporary("queue");
      const { replyTo } = await carry(requester, bridge, { body: "", replyTo: replies.address });

      await parties["MQTT 3.1.1"].send(replyTo, { body: "pong" });

      expect((await replies.next()).bytes.toString()).toBe("pong");
    },
  );
});
