import { describe, expect, test } from "vitest";
import { LOGIN_DEADLINE_MS, REFUSAL_LINGER_MS } from "../src/connection.ts";
import { decodeMap } from "../src/wire/primitives.ts";
import { AckType, TransactionOperation } from "../src/wire/structures.ts";
import { CONNECTION_ID, CONSUMER_ID, frame, Harness, LOGIN, long, PRODUCER_ID, QUEUE, textMessage } from "./harness.ts";

const MONITORED = { MaxInactivityDuration: long(30_000), MaxInactivityDurationInitalDelay: long(10_000) };

describe("the inactivity monitor", () => {
  test("allows the initial delay once, and sends keep-alives", () => {
    const harness = new Harness({ uriOptions: { "wireFormat.maxInactivityDuration": "6000" } }).negotiate(MONITORED);
    expect(harness.pipe.idleLimits).toEqual({ silenceMs: 19_000, idleMs: 2000 });
    harness.clock.advance(10_000);
    expect(harness.pipe.idleLimits).toEqual({ silenceMs: 9000, idleMs: 2000 });
    harness.heard();
    harness.handler.onIdle();
    expect(harness.heard()).toMatchObject([{ kind: "keepAliveInfo" }]);
    harness.handler.onSilence();
    expect(harness.pipe.closed).toBe(true);
  });

  test.each([
    ["the client says 0", {}, { MaxInactivityDuration: long(0) }, 30_000],
    ["the listener says 0", { "wireFormat.maxInactivityDuration": "0" }, MONITORED, 0],
    ["the listener does not use it", { "transport.useInactivityMonitor": "false" }, MONITORED, 0],
  ])("is off when %s", (_when, uriOptions, options, offered) => {
    const harness = new Harness({ uriOptions }).negotiate(options);
    expect(harness.pipe.idleLimits).toEqual({ silenceMs: 0, idleMs: 0 });
    expect(decodeMap(harness.heard()[0].options).get("MaxInactivityDuration")).toEqual(long(offered));
  });

  test("sends no keep-alives with useKeepAlive=false, but answers one that asks", () => {
    const harness = new Harness({ uriOptions: { useKeepAlive: "false" } }).negotiate(MONITORED);
    expect(harness.pipe.idleLimits).toEqual({ silenceMs: 55_000, idleMs: 0 });
    expect(harness.say({ kind: "keepAliveInfo", responseRequired: true }).heard()[2]).toMatchObject({
      kind: "keepAliveInfo",
      responseRequired: false,
    });
  });
});

describe("before the login", () => {
  test("a version older than 9 is turned away", () => {
    expect(new Harness().negotiate({}, 8).pipe.closed).toBe(true);
  });

  test("a send never reaches the core", () => {
    const harness = new Harness().negotiate().say(textMessage());
    expect(harness.heard().at(-1).exception.message).toContain("before the login");
    expect(harness).toMatchObject({ commands: [], pipe: { closed: true } });
  });

  test("a frame must be small, and afterwards within the listener's limit", () => {
    const large = textMessage({ content: Buffer.alloc(300_000) });
    expect(new Harness().negotiate().say(large).heard().at(-1).exception.message).toContain("limit of 262144");
    const harness = Harness.loggedIn().say(large);
    expect(harness.submitted("send")).toHaveLength(1);
    harness.handler.onData(Buffer.from("7fffffff", "hex"), 0);
    expect(harness.heard()[0].exception.message).toContain("limit of 1000000");
    expect(harness.isCoreClosed).toBe(true);
  });

  test("frames cannot fill the cache, however small each is", () => {
    const control = { kind: "connectionControl", connectedBrokers: "x".repeat(60_000) };
    const harness = new Harness().negotiate().say(...Array(8).fill(control));
    expect(harness.pipe.closed).toBe(false);
    expect(harness.say(control).heard().at(-1).exception.message).toContain("524288 bytes before the login");
    expect(harness.pipe.closed).toBe(true);
  });

  test("a connection that is never used is closed at the deadline", () => {
    const [unused, used] = [new Harness().negotiate(), Harness.loggedIn()];
    for (const harness of [unused, used]) harness.clock.advance(LOGIN_DEADLINE_MS);
    expect([unused.pipe.closed, used.pipe.closed]).toEqual([true, false]);
  });

  test("what a client sends behind its login waits for the decision", async () => {
    const harness = new Harness().negotiate();
    harness.refusals.login = "later";
    harness.say({ kind: "connectionControl", faultTolerant: true }, LOGIN, textMessage());
    expect([harness.pipe.paused, harness.submitted("send")]).toEqual([true, []]);
    harness.emit({ kind: "confirmed", ref: harness.commands[0].ref });
    await Promise.resolve();
    expect([harness.pipe.paused, harness.submitted("send").length]).toEqual([false, 1]);
  });

  test("a refused client is told why, is not listened to, and is cut off a little later", () => {
    const harness = new Harness().negotiate();
    harness.refusals.login = "bad-credentials";
    harness.say(LOGIN, LOGIN, textMessage());
    expect(harness.heard().at(-1)).toMatchObject({
      correlationId: 1,
      exception: { className: "java.lang.SecurityException" },
    });
    expect(harness).toMatchObject({ commands: [{ kind: "login" }], isCoreClosed: true, pipe: { closed: false } });
    harness.clock.advance(REFUSAL_LINGER_MS);
    expect(harness.pipe.closed).toBe(true);
  });
});

describe("sending", () => {
  test("only a failover client's messages are checked for repeats", () => {
    for (const faultTolerant of [true, false]) {
      expect(Harness.loggedIn({ faultTolerant }).say(textMessage()).submitted("send")).toMatchObject([
        { deduplicate: faultTolerant, message: { id: "ID:client:1:1:1" } },
      ]);
    }
  });

  test("a producer's window is given back only when the core has taken the message", () => {
    const harness = Harness.loggedIn().say({ kind: "producerInfo", producerId: PRODUCER_ID, windowSize: 4096 });
    harness.refusals.send = "later";
    expect(harness.say(textMessage()).heard()).toEqual([]);
    harness.emit({ kind: "confirmed", ref: harness.submitted("send")[0].ref });
    expect(harness.heard()).toMatchObject([{ kind: "producerAck", size: 1030 }]);
  });

  test("a throttled connection reads no further until it is released", async () => {
    const harness = Harness.loggedIn();
    harness.emit({ kind: "throttle", paused: true });
    expect(harness.say(textMessage()).submitted("send")).toEqual([]);
    harness.emit({ kind: "throttle", paused: false });
    await Promise.resolve();
    expect([harness.pipe.paused, harness.submitted("send").length]).toEqual([false, 1]);
  });

  test("a send that the adapter refuses rolls its transaction back", () => {
    const transactionId = { kind: "localTransactionId", value: 1, connectionId: CONNECTION_ID };
    const step = (operation) => ({ kind: "transactionInfo", transactionId, operation, responseRequired: true });
    const harness = Harness.loggedIn().say(
      step(TransactionOperation.begin),
      textMessage({ transactionId, destination: { ...QUEUE, name: "" } }),
      step(TransactionOperation.commitOnePhase),
    );
    expect(harness.commands.map((command) => command.kind)).toEqual(["begin", "rollback"]);
    expect(harness.heard().map((answer) => answer.exception?.className)).toEqual([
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
    const harness = Harness.loggedIn().say(begin(1024), begin(1025));
    expect(harness.submitted("begin")).toHaveLength(1);
    expect(harness.heard().map((answer) => answer.exception?.message)).toEqual([
      undefined,
      expect.stringContaining("at most 1024 bytes"),
    ]);
  });

  test("a send that is refused for its XA id still gives its producer's window back", () => {
    const transactionId = { kind: "xaTransactionId", globalId: Buffer.alloc(1025) };
    const harness = Harness.loggedIn().say({ kind: "producerInfo", producerId: PRODUCER_ID, windowSize: 4096 });
    expect(harness.say(textMessage({ transactionId })).heard()).toMatchObject([
      { kind: "producerAck" },
      { kind: "connectionError" },
    ]);
  });

  test("a goodbye waits 30 seconds for sends that a full destination holds, and then says that it gave up", () => {
    const goodbye = { kind: "removeInfo", commandId: 9, responseRequired: true, objectId: CONNECTION_ID };
    const harness = Harness.loggedIn();
    harness.refusals = { send: "later", disconnect: "later" };
    harness.say(textMessage(), goodbye).clock.advance(29_999);
    expect([harness.heard(), harness.isCoreClosed]).toEqual([[], false]);
    harness.clock.advance(1);
    expect([harness.heard(), harness.isCoreClosed]).toMatchObject([
      [{ correlationId: 9, exception: { className: "javax.jms.ResourceAllocationException" } }],
      true,
    ]);
    expect(harness.say({ kind: "shutdownInfo" }).pipe.closed).toBe(true);
  });

  test("after its logout a client can do nothing but log in again, however much later, as any user", () => {
    const harness = Harness.loggedIn().say({ kind: "removeInfo", objectId: CONNECTION_ID });
    harness.commands = [];
    harness.clock.advance(10 * LOGIN_DEADLINE_MS);
    harness.say(textMessage(), textMessage({ commandId: 5, responseRequired: true }));
    expect([harness.commands, harness.heard()]).toMatchObject([[], [{ kind: "exceptionResponse", correlationId: 5 }]]);

    harness.say({ ...LOGIN, userName: "bob", clientId: "second" }, textMessage());
    expect(harness.commands).toMatchObject([
      { kind: "login", credentials: { userName: "bob" } },
      { kind: "connect", clientId: "second" },
      { kind: "send" },
    ]);
  });

  test("a failover client's send is left unanswered by a broker that is stopping, so that it is repeated", () => {
    const harness = Harness.loggedIn({ faultTolerant: true });
    harness.refusals.send = "unavailable";
    expect(harness.say(textMessage({ responseRequired: true })).heard()).toEqual([]);
    expect(harness.pipe.closed).toBe(true);
  });
});

describe("a prepared branch", () => {
  const transactionId = { kind: "xaTransactionId", formatId: 1 };
  const step = (operation) => ({ kind: "transactionInfo", transactionId, operation, responseRequired: true });

  test("commits, whatever a failover client replays into it", () => {
    const harness = Harness.loggedIn({ faultTolerant: true });
    harness.refusals.begin = "duplicate-transaction";
    harness.say(
      step(TransactionOperation.begin),
      textMessage({ transactionId }),
      { kind: "messageAck", ackType: AckType.standard, consumerId: CONSUMER_ID, transactionId },
      step(TransactionOperation.prepare),
      step(TransactionOperation.commitTwoPhase),
    );
    expect(harness.commands.map(({ kind }) => kind)).toEqual(["begin", "commit"]);
  });

  test("is listed by recover, up to the 32,767 that an answer holds", () => {
    const harness = Harness.loggedIn();
    harness.refusals.recover = "later";
    const [{ ref }] = harness.say(step(TransactionOperation.recover)).commands;
    const transactionIds = Array.from({ length: 32_768 }, (_, formatId) => `xa:${formatId}:01:02`);
    harness.emit({ kind: "confirmed", ref, result: { kind: "prepared-transactions", transactionIds } });
    expect(harness.heard()[0].data).toHaveLength(32_767);
  });
});

test("a command with a field missing or damaged never throws out of the adapter", () => {
  const kinds = "consumerInfo producerInfo messageAck messagePull removeInfo transactionInfo destinationInfo response";
  const frames = kinds.split(" ").map((kind) => frame({ kind, responseRequired: true }));
  const message = frame(textMessage());
  for (let place = 4; place < message.length; place++) {
    for (const byte of [0, 1, 0xff]) frames.push(Buffer.from(message).fill(byte, place, place + 1));
  }
  for (const bytes of frames) expect(() => Harness.loggedIn().handler.onData(bytes, 0)).not.toThrow();
});

test("a fault in the commands that waited out a pause ends that connection, and is thrown at nobody", async () => {
  const harness = Harness.loggedIn();
  harness.emit({ kind: "throttle", paused: true });
  harness.say(textMessage());
  harness.commands = Object.freeze([]);
  harness.emit({ kind: "throttle", paused: false });
  await Promise.resolve();
  expect([harness.pipe.closed, harness.isCoreClosed]).toEqual([true, true]);
});
