import { describe, expect, test } from "vitest";
import { LOGIN_DEADLINE_MS, REFUSAL_LINGER_MS } from "../src/connection.ts";
import { openwireProtocolWith } from "../src/index.ts";
import { decodeMap } from "../src/wire/primitives.ts";
import { AckType, TransactionOperation } from "../src/wire/structures.ts";
import { Bench, CONNECTION_ID, CONSUMER_ID, frame, LOGIN, long, PRODUCER_ID, QUEUE, textMessage } from "./harness.ts";

const MONITORED = { MaxInactivityDuration: long(30_000), MaxInactivityDurationInitalDelay: long(10_000) };

describe("the inactivity monitor", () => {
  test("allows the initial delay once, and sends keep-alives", () => {
    const bench = new Bench({ uriOptions: { "wireFormat.maxInactivityDuration": "6000" } }).negotiate(MONITORED);
    expect(bench.pipe.idleLimits).toEqual({ silenceMs: 19_000, idleMs: 2000 });
    bench.clock.advance(10_000);
    expect(bench.pipe.idleLimits).toEqual({ silenceMs: 9000, idleMs: 2000 });
    bench.heard();
    bench.handler.onIdle();
    expect(bench.heard()).toMatchObject([{ kind: "keepAliveInfo" }]);
    bench.handler.onSilence();
    expect(bench.pipe.closed).toBe(true);
  });

  test.each([
    ["the client says 0", {}, { MaxInactivityDuration: long(0) }, 30_000],
    ["the listener says 0", { "wireFormat.maxInactivityDuration": "0" }, MONITORED, 0],
    ["the listener does not use it", { "transport.useInactivityMonitor": "false" }, MONITORED, 0],
  ])("is off when %s", (_when, uriOptions, options, offered) => {
    const bench = new Bench({ uriOptions }).negotiate(options);
    expect(bench.pipe.idleLimits).toEqual({ silenceMs: 0, idleMs: 0 });
    expect(decodeMap(bench.heard()[0].options).get("MaxInactivityDuration")).toEqual(long(offered));
  });

  test("sends no keep-alives with useKeepAlive=false, but answers one that asks", () => {
    const bench = new Bench({ uriOptions: { useKeepAlive: "false" } }).negotiate(MONITORED);
    expect(bench.pipe.idleLimits).toEqual({ silenceMs: 55_000, idleMs: 0 });
    expect(bench.say({ kind: "keepAliveInfo", responseRequired: true }).heard()[2]).toMatchObject({
      kind: "keepAliveInfo",
      responseRequired: false,
    });
  });
});

describe("before the login", () => {
  test("a version older than 9 is turned away", () => {
    expect(new Bench().negotiate({}, 8).pipe.closed).toBe(true);
  });

  test("a send never reaches the core", () => {
    const bench = new Bench().negotiate().say(textMessage());
    expect(bench.heard().at(-1).exception.message).toContain("before the login");
    expect(bench).toMatchObject({ commands: [], pipe: { closed: true } });
  });

  test("a frame must be small, and afterwards within the listener's limit", () => {
    const large = textMessage({ content: Buffer.alloc(300_000) });
    expect(new Bench().negotiate().say(large).heard().at(-1).exception.message).toContain("limit of 262144");
    const bench = Bench.loggedIn().say(large);
    expect(bench.submitted("send")).toHaveLength(1);
    bench.handler.onData(Buffer.from("7fffffff", "hex"), 0);
    expect(bench.heard()[0].exception.message).toContain("limit of 1000000");
    expect(bench.coreClosed).toBe(true);
  });

  test("frames cannot fill the cache, however small each is", () => {
    const brokerInfo = { kind: "brokerInfo", brokerId: { kind: "brokerId", value: "x".repeat(60_000) } };
    const protocol = openwireProtocolWith({ admitBridge: async () => {} });
    const bench = new Bench({ protocol }).negotiate().say(...Array(8).fill(brokerInfo));
    expect(bench.pipe.closed).toBe(false);
    expect(bench.say(brokerInfo).heard().at(-1).exception.message).toContain("524288 bytes before the login");
    expect(bench.pipe.closed).toBe(true);
  });

  test("a connection that is never used is closed at the deadline", () => {
    const [unused, used] = [new Bench().negotiate(), Bench.loggedIn()];
    for (const bench of [unused, used]) bench.clock.advance(LOGIN_DEADLINE_MS);
    expect([unused.pipe.closed, used.pipe.closed]).toEqual([true, false]);
  });

  test("what a client sends behind its login waits for the decision", async () => {
    const bench = new Bench().negotiate();
    bench.refusals.login = "later";
    bench.say({ kind: "connectionControl", faultTolerant: true }, LOGIN, textMessage());
    expect([bench.pipe.paused, bench.submitted("send")]).toEqual([true, []]);
    bench.client.onEvent({ kind: "confirmed", ref: bench.commands[0].ref });
    await Promise.resolve();
    expect([bench.pipe.paused, bench.submitted("send").length]).toEqual([false, 1]);
  });

  test("a refused client is told why, is not listened to, and is cut off a little later", () => {
    const bench = new Bench().negotiate();
    bench.refusals.login = "bad-credentials";
    bench.say(LOGIN, LOGIN, textMessage());
    expect(bench.heard().at(-1)).toMatchObject({
      correlationId: 1,
      exception: { className: "java.lang.SecurityException" },
    });
    expect(bench).toMatchObject({ commands: [{ kind: "login" }], coreClosed: true, pipe: { closed: false } });
    bench.clock.advance(REFUSAL_LINGER_MS);
    expect(bench.pipe.closed).toBe(true);
  });
});

describe("sending", () => {
  test("only a failover client's messages are checked for repeats", () => {
    for (const faultTolerant of [true, false]) {
      expect(Bench.loggedIn({ faultTolerant }).say(textMessage()).submitted("send")).toMatchObject([
        { deduplicate: faultTolerant, message: { id: "ID:client:1:1:1" } },
      ]);
    }
  });

  test("a producer's window is given back only when the core has taken the message", () => {
    const bench = Bench.loggedIn().say({ kind: "producerInfo", producerId: PRODUCER_ID, windowSize: 4096 });
    bench.refusals.send = "later";
    expect(bench.say(textMessage()).heard()).toEqual([]);
    bench.client.onEvent({ kind: "confirmed", ref: bench.submitted("send")[0].ref });
    expect(bench.heard()).toMatchObject([{ kind: "producerAck", size: 1030 }]);
  });

  test("a throttled connection reads no further until it is released", async () => {
    const bench = Bench.loggedIn();
    bench.client.onEvent({ kind: "throttle", paused: true });
    expect(bench.say(textMessage()).submitted("send")).toEqual([]);
    bench.client.onEvent({ kind: "throttle", paused: false });
    await Promise.resolve();
    expect([bench.pipe.paused, bench.submitted("send").length]).toEqual([false, 1]);
  });

  test("a send that the adapter refuses rolls its transaction back", () => {
    const transactionId = { kind: "localTransactionId", value: 1, connectionId: CONNECTION_ID };
    const step = (operation) => ({ kind: "transactionInfo", transactionId, operation, responseRequired: true });
    const bench = Bench.loggedIn().say(
      step(TransactionOperation.begin),
      textMessage({ transactionId, destination: { ...QUEUE, name: "" } }),
      step(TransactionOperation.commitOnePhase),
    );
    expect(bench.commands.map((command) => command.kind)).toEqual(["begin", "rollback"]);
    expect(bench.heard().map((answer) => answer.exception?.className)).toEqual([
      undefined,
      "javax.jms.InvalidDestinationException",
      "javax.jms.TransactionRolledBackException",
    ]);
  });

  test.for(["globalId", "branchQualifier"])("the %s of an XA id may have 1,024 bytes", (part) => {
    const begin = (length) => {
      const parts = { globalId: Buffer.of(1), branchQualifier: Buffer.of(1), [part]: Buffer.alloc(length) };
      const transactionId = { kind: "xaTransactionId", formatId: 1, ...parts };
      return { kind: "transactionInfo", transactionId, operation: TransactionOperation.begin, responseRequired: true };
    };
    const bench = Bench.loggedIn().say(begin(1024), begin(1025));
    expect(bench.submitted("begin")).toHaveLength(1);
    expect(bench.heard().map((answer) => answer.exception?.message)).toEqual([
      undefined,
      expect.stringContaining("at most 1024 bytes"),
    ]);
  });

  test("a send that is refused for its XA id still gives its producer's window back", () => {
    const transactionId = { kind: "xaTransactionId", globalId: Buffer.alloc(1025) };
    const bench = Bench.loggedIn().say({ kind: "producerInfo", producerId: PRODUCER_ID, windowSize: 4096 });
    expect(bench.say(textMessage({ transactionId })).heard()).toMatchObject([
      { kind: "producerAck" },
      { kind: "connectionError" },
    ]);
  });

  test("a goodbye waits 30 seconds for sends that a full destination holds, and then says that it gave up", () => {
    const goodbye = { kind: "removeInfo", commandId: 9, responseRequired: true, objectId: CONNECTION_ID };
    const bench = Bench.loggedIn();
    bench.refusals = { send: "later", disconnect: "later" };
    bench.say(textMessage(), goodbye).clock.advance(29_999);
    expect([bench.heard(), bench.coreClosed]).toEqual([[], false]);
    bench.clock.advance(1);
    expect([bench.heard(), bench.coreClosed]).toMatchObject([
      [{ correlationId: 9, exception: { className: "javax.jms.ResourceAllocationException" } }],
      true,
    ]);
    bench.clock.advance(10_000);
    expect(bench.pipe.closed).toBe(true);
  });

  test("a failover client's send is left unanswered by a broker that is stopping, so that it is repeated", () => {
    const bench = Bench.loggedIn({ faultTolerant: true });
    bench.refusals.send = "unavailable";
    expect(bench.say(textMessage({ responseRequired: true })).heard()).toEqual([]);
    expect(bench.pipe.closed).toBe(true);
  });
});

describe("a prepared branch", () => {
  const transactionId = { kind: "xaTransactionId", formatId: 1 };
  const step = (operation) => ({ kind: "transactionInfo", transactionId, operation, responseRequired: true });

  test("commits, whatever a failover client replays into it", () => {
    const bench = Bench.loggedIn({ faultTolerant: true });
    bench.refusals.begin = "duplicate-transaction";
    bench.say(
      step(TransactionOperation.begin),
      textMessage({ transactionId }),
      { kind: "messageAck", ackType: AckType.standard, consumerId: CONSUMER_ID, transactionId },
      step(TransactionOperation.prepare),
      step(TransactionOperation.commitTwoPhase),
    );
    expect(bench.commands.map(({ kind }) => kind)).toEqual(["begin", "commit"]);
  });

  test("is listed by recover, up to the 32,767 that an answer holds", () => {
    const bench = Bench.loggedIn();
    bench.refusals.recover = "later";
    const [{ ref }] = bench.say(step(TransactionOperation.recover)).commands;
    const transactionIds = Array.from({ length: 32_768 }, (_, formatId) => `xa:${formatId}:01:02`);
    bench.client.onEvent({ kind: "confirmed", ref, result: { kind: "prepared-transactions", transactionIds } });
    expect(bench.heard()[0].data).toHaveLength(32_767);
  });
});

test("a command with a field missing or damaged never throws out of the adapter", () => {
  const kinds = "consumerInfo producerInfo messageAck messagePull removeInfo transactionInfo destinationInfo response";
  const frames = kinds.split(" ").map((kind) => frame({ kind, responseRequired: true }));
  const message = frame(textMessage());
  for (let place = 4; place < message.length; place++) {
    for (const byte of [0, 1, 0xff]) frames.push(Buffer.from(message).fill(byte, place, place + 1));
  }
  for (const bytes of frames) expect(() => Bench.loggedIn().handler.onData(bytes, 0)).not.toThrow();
});

test("a fault in the commands that waited out a pause ends that connection, and is thrown at nobody", async () => {
  const bench = Bench.loggedIn();
  bench.client.onEvent({ kind: "throttle", paused: true });
  bench.say(textMessage());
  bench.commands = Object.freeze([]);
  bench.client.onEvent({ kind: "throttle", paused: false });
  await Promise.resolve();
  expect([bench.pipe.closed, bench.coreClosed]).toEqual([true, true]);
});
