import { Persistence } from "@ferrymq/commands";
import { seedsToRun } from "@ferrymq/store/testing";
import fc from "fast-check";
import { expect, test } from "vitest";
import { microtasks, nextTurn } from "../../../test-support/waiting.ts";
import { coloured, queue, TestBroker, textOf, topic } from "./harness.ts";

// Random commands drive the real core, with tiny windows and a disk of uneven speed, beside a model that knows only
// which messages each backlog owes. Backlogs 0 and 1 are queues; 2 and 3 are durable subscriptions to one topic,
// whose history further clients read.
const NEWS = topic("news");
const QUEUES = [queue("a"), queue("b")];
const DEAD_LETTERS = queue("ActiveMQ.DLQ");
const BACKLOGS = [0, 1, 2, 3];
const MEMORY = { memoryLimit: 6000, memoryHeadroomBytes: 8000 };
/** A page, which may end in one more message from each disk. */
const MAX_OVERRUN_BYTES = 1500 + 2 * 300;
const HISTORY = { maxAgeMs: Infinity, maxBytes: Infinity, maxMessages: 20, perTopic: false };
const SELECTORS = { red: "colour = 'red'", blue: "colour = 'blue'" };

const index = fc.nat(1000);
const anyCommand = fc.oneof(
  {
    weight: 8,
    arbitrary: fc.record({
      kind: fc.constant("send"),
      to: fc.constantFrom([0], [0], [1], [0, 1], [2, 3], [2, 3]),
      count: fc.integer({ min: 1, max: 12 }),
      persistent: fc.boolean(),
      colour: fc.constantFrom("red", "blue"),
      priority: fc.constantFrom(4, 4, 7),
      expires: fc.constantFrom(false, false, false, true),
      group: fc.constantFrom(undefined, undefined, "g", "h"),
      transacted: fc.constantFrom(false, false, true),
    }),
  },
  {
    weight: 3,
    arbitrary: fc.record({
      kind: fc.constant("subscribe"),
      backlog: fc.constantFrom(...BACKLOGS),
      credit: fc.integer({ min: 1, max: 9 }),
      colour: fc.constantFrom(undefined, undefined, "red", "blue"),
    }),
  },
  {
    weight: 10,
    arbitrary: fc.record({
      kind: fc.constant("settle"),
      consumer: index,
      delivery: index,
      outcome: fc.constantFrom("accept", "accept", "accept", "release", "retry", "dead-letter"),
      cumulative: fc.boolean(),
      transacted: fc.constantFrom(false, false, true),
    }),
  },
  {
    weight: 2,
    arbitrary: fc.record({
      kind: fc.constant("replay"),
      from: fc.option(index),
      credit: fc.nat(9),
      colour: fc.constantFrom(undefined, undefined, "red", "blue"),
    }),
  },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("read-on"), consumer: index, credit: fc.nat(9) }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("vanish"), consumer: index }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant("congest"), consumer: index, congested: fc.boolean() }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom("commit", "commit", "rollback"), consumer: index }) },
  { weight: 6, arbitrary: fc.record({ kind: fc.constant("yield"), ticks: fc.integer({ min: 1, max: 30 }) }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("ask-why") }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constantFrom("time", "time", "restart", "crash") }) },
);

class Run {
  /** For each backlog, the messages that it owes, by text. */
  owed = BACKLOGS.map(() => new Map());
  /** `backlog/text` of those that a consumer or a transaction holds. */
  held = new Set();
  seen = new Set();
  consumers = [];
  deadLetters = [];
  /** All that has been published on the topic, in order. */
  published = [];
  readers = [];
  problems = [];
  sent = 0;
  /** Counts sends as the core orders them: a transaction's at its commit. */
  order = 0;

  async start(seed, prioritizedMessages) {
    const policy = { memoryLimit: 1500, prioritizedMessages, history: HISTORY };
    this.prioritized = prioritizedMessages;
    this.broker = await TestBroker.start({ policy, ...MEMORY });
    const ticks = fc.sample(fc.nat(12), { seed, numRuns: 97 });
    let next = 0;
    this.broker.disk.delay = () => microtasks(ticks[next++ % ticks.length]);
    this.broker.spill.delay = this.broker.disk.delay;
    for (const backlog of [2, 3]) await this.subscribe({ backlog, credit: 1 });
    for (const consumer of [...this.consumers]) this.drop(consumer);
    this.producer = await this.connect();
  }

  async connect(request) {
    const client = await this.broker.connect(request);
    client.transaction = { sends: [], settlements: [] };
    client.tell({ kind: "begin", transactionId: "t" });
    return client;
  }

  send({ to, count, persistent, colour, priority, expires, group, transacted }) {
    const client = transacted ? this.pick(this.sent) : this.producer;
    const [destination, ...alsoTo] = to[0] === 2 ? [NEWS] : to.map((backlog) => QUEUES[backlog]);
    for (let left = count; left > 0; left--) {
      const facts = { text: String(this.sent++), to, persistent, colour, priority, expires, group };
      const message = client.message(destination, "", {
        ...coloured(facts.text, colour),
        persistence: persistent ? Persistence.requested : Persistence.none,
        priority,
        expiration: expires ? this.broker.clock.now() + 1000 : 0,
        details: { groupId: group },
      });
      if (transacted) client.transaction.sends.push(facts);
      else this.owe(facts);
      client.tell({ kind: "send", message, alsoTo, transactionId: transacted ? "t" : undefined });
    }
  }

  owe(facts) {
    this.order++;
    if (facts.to[0] === 2) this.published.push(facts);
    for (const backlog of facts.to) this.owed[backlog].set(facts.text, { ...facts, order: this.order });
  }

  async subscribe({ backlog, credit, colour }) {
    const isDurable = backlog >= 2;
    if (isDurable && this.consumers.some((consumer) => consumer.backlog === backlog)) return;
    const client = await this.connect({ clientId: isDurable ? `client-${backlog}` : undefined });
    Object.assign(client, { backlog, credit, colour: isDurable ? undefined : colour, holding: [], newest: new Map() });
    client.onEvent = (event) => event.kind === "deliver" && this.check(client, event);
    this.consumers.push(client);
    if (isDurable) await client.subscribe(NEWS, { credit, subscription: { name: "s", lifetime: "durable" } });
    else await client.subscribe({ destination: QUEUES[backlog], selector: SELECTORS[colour] }, { credit });
  }

  /** Starts at the first message, or at one whose offset a reader has seen. */
  async replay({ from, credit, colour }) {
    const seen = this.published.filter(({ offset }) => offset !== undefined);
    const start = from === null ? undefined : seen[from % seen.length];
    const reader = await this.broker.connect();
    const startIndex = start === undefined ? 0 : this.published.indexOf(start);
    Object.assign(reader, { colour, startIndex, isFromFirst: start === undefined });
    const request = { creditMode: "count", credit, presettle: "all" };
    const point = start === undefined ? { kind: "first" } : { kind: "offset", offset: start.offset };
    // What was sent before has then been published.
    await nextTurn();
    reader.liveIndex = this.published.length;
    reader.onEvent = (event) => event.kind === "deliver" && this.checkReplayed(reader, event);
    reader.consumerId = await reader.subscribe(
      { destination: NEWS, selector: SELECTORS[colour] },
      { ...request, from: point },
    );
    this.readers.push(reader);
  }

  checkReplayed(reader, delivery) {
    const index = this.published.findIndex(({ text }) => text === textOf(delivery));
    const complain = (problem) => this.problems.push(`${textOf(delivery)} from history ${problem}`);
    const facts = this.published[index];
    if (index < reader.startIndex) return complain("is repeated, before the start, or unknown");
    if ((facts.offset ?? delivery.offset) !== delivery.offset) complain("has two offsets");
    if (reader.colour !== undefined && reader.colour !== facts.colour) complain("does not match the selector");
    facts.offset = delivery.offset;
    reader.got = (reader.got ?? new Set()).add(facts);
    reader.missed = (reader.missed ?? 0) + (delivery.missed ?? 0);
  }

  /** A reader that has caught up has all that it wanted, but for what was trimmed, of which it has been told. */
  checkCaughtUp(reader) {
    const wanted = (from, to) =>
      this.published
        .slice(from, to)
        .filter((facts) => !facts.expires && (reader.colour ?? facts.colour) === facts.colour);
    const lacks = (facts) => !reader.got?.has(facts);
    const texts = reader.deliveries.map(textOf);
    const keptFrom = Math.min(
      reader.liveIndex,
      Math.max(this.published.length - HISTORY.maxMessages, reader.startIndex),
    );
    expect(new Set(texts).size).toBe(texts.length);
    expect(wanted(keptFrom).filter(lacks)).toEqual([]);
    const past = reader.deliveries.filter(({ message }) => !this.prioritized || message.priority === 4);
    expect(past.map(({ offset }) => offset)).toEqual(
      past.map(({ offset }) => offset).sort((first, second) => first - second),
    );
    const first = this.published.findIndex((facts) => reader.got?.has(facts));
    const last = this.published.findLastIndex((facts) => reader.got?.has(facts));
    const gaps = wanted(reader.isFromFirst ? first : reader.startIndex, Math.max(last, 0)).filter(lacks);
    expect(reader.missed ?? 0).toBeGreaterThanOrEqual(gaps.length);
  }

  check(client, delivery) {
    const name = `${client.backlog}/${textOf(delivery)}`;
    const facts = this.owed[client.backlog].get(textOf(delivery));
    const complain = (problem) => this.problems.push(`${name} ${problem}`);
    if (facts === undefined) return complain("was delivered, but is not owed");
    if (this.held.has(name)) complain("is with two consumers");
    if (client.colour !== undefined && client.colour !== facts.colour) complain("does not match the selector");
    if (client.congested) complain("went to a congested client");
    if (client.holding.length >= client.credit) complain("exceeds the window");
    if (facts.flagged && !delivery.redelivered) complain("is not flagged as redelivered");
    if (!this.seen.has(name)) {
      // A consumer gets new messages of one priority and group in the order they were sent.
      const stream = `${this.prioritized && facts.priority}/${facts.group}`;
      if (facts.order < (client.newest.get(stream) ?? 0)) complain("is out of order");
      client.newest.set(stream, facts.order);
    }
    this.seen.add(name);
    this.held.add(name);
    client.holding.push({ ...delivery, name, facts });
  }

  settle({ consumer, delivery, outcome, cumulative, transacted }) {
    const client = this.consumers[consumer % this.consumers.length];
    if (!client?.holding.length) return;
    const position = delivery % client.holding.length;
    const { consumerId, deliveryId } = client.holding[position];
    const settled = cumulative ? client.holding.splice(0, position + 1) : client.holding.splice(position, 1);
    if (transacted) client.transaction.settlements.push(...settled.map((held) => ({ held, outcome })));
    else for (const held of settled) this.apply(client, held, outcome);
    client.tell({
      kind: "settle",
      consumerId,
      deliveryId,
      outcome,
      cumulative,
      transactionId: transacted ? "t" : undefined,
    });
  }

  apply(client, { name, facts, failures }, outcome) {
    this.held.delete(name);
    const givesUp = outcome === "dead-letter" || (outcome === "retry" && failures >= 6);
    if (outcome === "accept" || givesUp) this.owed[client.backlog].delete(facts.text);
    if (givesUp) this.deadLetters.push(facts.text);
    if (outcome === "retry") facts.flagged = true;
  }

  pick(number) {
    return [this.producer, ...this.consumers][number % (this.consumers.length + 1)];
  }

  finish(client, kind) {
    const { sends, settlements } = client.transaction;
    client.transaction = { sends: [], settlements: [] };
    if (kind === "commit") for (const facts of sends) this.owe(facts);
    for (const { held, outcome } of settlements) this.apply(client, held, kind === "commit" ? outcome : "retry");
    client.tell({ kind, transactionId: "t", redeliver: true });
    client.tell({ kind: "begin", transactionId: "t" });
  }

  drop(client, charged = true) {
    this.consumers = this.consumers.filter((other) => other !== client);
    const all = [...client.holding, ...client.transaction.settlements.map(({ held }) => held)];
    all.sort((first, second) => first.deliveryId - second.deliveryId);
    for (const held of all) {
      this.apply(client, { ...held, failures: charged && held === all[0] ? held.failures : 0 }, "retry");
    }
    if (charged) client.vanish();
  }

  async reboot(kind) {
    await nextTurn();
    for (const client of [...this.consumers]) this.drop(client, false);
    this.readers = [];
    await this.broker[kind]();
    for (const owed of this.owed) {
      for (const facts of owed.values()) if (!facts.persistent) owed.delete(facts.text);
    }
    this.producer = await this.connect();
  }

  async perform(command) {
    const consumer = this.consumers[command.consumer % this.consumers.length];
    if (command.kind === "send" || command.kind === "settle") {
      this[command.kind](command);
    } else if (command.kind === "subscribe" || command.kind === "replay") {
      await this[command.kind](command);
    } else if (command.kind === "read-on") {
      const reader = this.readers[command.consumer % this.readers.length];
      reader?.tell({ kind: "setCredit", consumerId: reader.consumerId, credit: command.credit });
    } else if (command.kind === "yield") {
      await microtasks(command.ticks);
    } else if (command.kind === "time") {
      this.broker.clock.advance(31_000);
    } else if (command.kind === "ask-why") {
      await this.askWhy();
    } else if (command.kind === "restart" || command.kind === "crash") {
      await this.reboot(command.kind);
    } else if (command.kind === "commit" || command.kind === "rollback") {
      this.finish(this.pick(command.consumer), command.kind);
    } else if (consumer && command.kind === "vanish") {
      this.drop(consumer);
    } else if (consumer) {
      consumer.congested = command.congested;
      consumer.tell({ kind: "setCongested", congested: command.congested });
    }
  }

  /** Lets everything stand still for a while. Each backlog that then owes anything must name a true cause first. */
  async askWhy() {
    for (let round = 0; round < 3; round++) await this.broker.advance(31_000);
    const { operator } = this.broker.core;
    for (const backlog of BACKLOGS) {
      const causes = this.trueCauses(backlog);
      if (causes.length === 0) continue;
      const subscription = this.broker.backlog(`client-${backlog}`);
      const [first] = await (backlog < 2 ? operator.why(QUEUES[backlog]) : operator.whyBacklog(subscription.id));
      const isTrue = causes.some(
        ({ code, connectionId }) => code === first.code && connectionId === first.connectionId,
      );
      const isMild = first.severity !== "warning" && first.code !== "subscriber-offline";
      if (!isTrue || isMild) this.problems.push(`backlog ${backlog}: ${JSON.stringify({ first, causes })}`);
    }
  }

  trueCauses(backlog) {
    const consumers = this.consumers.filter((client) => client.backlog === backlog);
    const blame = (client, code) => ({ code, connectionId: client.connection.id });
    const holders = consumers.filter(({ holding }) => holding.length > 0);
    // A consumer that sits on messages matters most, whatever else is so.
    if (holders.length > 0) {
      return holders.flatMap((client) => {
        if (client.congested) return blame(client, "not-reading");
        return [
          blame(client, "stuck-consumer"),
          ...(client.holding.length === client.credit ? [blame(client, "prefetch-full")] : []),
        ];
      });
    }
    const inTransaction = consumers.filter(({ transaction }) => transaction.settlements.length > 0);
    const causes = inTransaction.map((client) => blame(client, "held-by-transaction-or-retry"));
    const isWaiting = ({ text, expires }) => !expires && !this.held.has(`${backlog}/${text}`);
    const waiting = [...this.owed[backlog].values()].filter(isWaiting);
    if (waiting.length === 0) return causes;
    if (consumers.length === 0) return [{ code: backlog < 2 ? "no-consumer" : "subscriber-offline" }];
    for (const client of consumers) if (client.congested) causes.push(blame(client, "not-reading"));
    const wants = (client, facts) => (client.colour ?? facts.colour) === facts.colour;
    if (waiting.some((facts) => !consumers.some((client) => wants(client, facts))))
      causes.push({ code: "no-selector-matches" });
    if (consumers.length > 1 && waiting.some(({ group }) => group !== undefined))
      causes.push({ code: "held-by-group" });
    if (this.broker.core.statistics().memoryBytes >= MEMORY.memoryLimit) causes.push({ code: "memory-full" });
    return causes.length > 0 ? causes : [{ code: "none: it should have been delivered" }];
  }

  expectCountersToAddUp() {
    for (const counts of [this.broker.core.statistics().messages, ...this.broker.core.backlogs()]) {
      const dropped = Object.values(counts.dropped).reduce((sum, count) => sum + count, 0);
      expect(counts.enqueued).toBe(counts.waiting + counts.inFlight + counts.consumed + counts.deadLettered + dropped);
      expect(Math.min(counts.waiting, counts.inFlight)).toBeGreaterThanOrEqual(0);
    }
    this.broker.core.checkInvariants(MAX_OVERRUN_BYTES);
  }

  async drainEverything() {
    for (const client of [...this.consumers]) this.drop(client);
    for (const backlog of BACKLOGS) await this.subscribe({ backlog, credit: 5 });
    for (await nextTurn(); this.consumers.some(({ holding }) => holding.length > 0); await nextTurn()) {
      for (const [consumer, { holding }] of this.consumers.entries()) {
        this.settle({ consumer, delivery: holding.length - 1, outcome: "accept", cumulative: true });
      }
    }
    for (const reader of this.readers)
      reader.tell({ kind: "setCredit", consumerId: reader.consumerId, credit: Infinity });
    while (this.broker.core.statistics().history.readers > 0) await this.broker.advance(1);
    await nextTurn();
    for (const reader of this.readers) this.checkCaughtUp(reader);
    await this.producer.subscribe(DEAD_LETTERS);
    return this.producer.drain();
  }
}

test("under random commands, restarts and crashes, the core keeps to a simple model, and says why messages wait", async () => {
  const commands = fc.array(anyCommand, { maxLength: 150, size: "max" });
  const property = fc.asyncProperty(commands, fc.nat(), fc.boolean(), async (script, seed, prioritized) => {
    const run = new Run();
    await run.start(seed, prioritized);
    for (const command of script) {
      await run.perform(command);
      run.expectCountersToAddUp();
    }
    const deadLetters = await run.drainEverything();

    expect(run.broker.faults).toEqual([]);
    expect(run.problems).toEqual([]);
    const stillOwed = run.owed.flatMap((owed) => [...owed.values()]);
    expect(stillOwed.filter(({ expires }) => !expires)).toEqual([]);
    const expiredOnQueues = stillOwed.filter(({ to, persistent }) => to[0] < 2 && persistent).map(({ text }) => text);
    expect(deadLetters).toEqual(expect.arrayContaining([...run.deadLetters, ...expiredOnQueues]));
    run.expectCountersToAddUp();
    for (const backlog of run.broker.core.backlogs()) {
      expect(backlog).toMatchObject({ waiting: 0, inFlight: 0, bytes: 0, memoryBytes: 0, storeBytes: 0, tempBytes: 0 });
    }
    expect(run.broker.core.statistics()).toMatchObject({ memoryBytes: 0, tempBytes: 0 });
    await run.broker.restart();
    expect(run.broker.core.statistics().messages.enqueued).toBe(0);
  });
  // Here the first seed makes all the histories, and a failure prints it.
  const seeds = seedsToRun(150);
  await fc.assert(property, { seed: seeds[0], numRuns: seeds.length });
}, 3_600_000);
