import rhea from "rhea";
import { beforeAll, expect, test } from "vitest";
import { type AmqpClient, connectAmqp } from "../support/amqp.ts";
import { startBroker } from "../support/broker.ts";
import { accepted, conditionOf, described, encode, RawAmqp, stateName, transactional } from "../support/raw-amqp.ts";

const { types } = rhea;

/** Starts a body section. rhea cannot put one descriptor around another. */
const AMQP_VALUE = Buffer.of(0x00, 0x53, 0x77);

let port: number;
let client: AmqpClient;

beforeAll(async () => {
  port = (await startBroker()).ports.amqp;
  client = await connectAmqp(port);
});

/** rhea has no transactions, so this is a controller made of raw frames. */
async function controller(attachFields = {}) {
  const raw = await RawAmqp.connect(port);
  const control = await raw.sender(described(0x30, [types.wrap_symbol("amqp:local-transactions")]), attachFields);
  const request = (descriptor, fields) => {
    const writer = new types.Writer();
    writer.write_bytes(AMQP_VALUE);
    writer.write(described(descriptor, fields));
    return raw.transfer(control, writer.toBuffer());
  };
  const outcomeOf = async (id) => {
    const isAnswer = ({ name, role, first, last = first }) =>
      name === "disposition" && role && first <= id && id <= last;
    const answer = await raw.frames.find(isAnswer);
    return answer.state;
  };
  return {
    raw,
    control,
    request,
    declare: async () => {
      request(0x31, []);
      return (await raw.skipTo("disposition")).state.value[0];
    },
    commit: (id) => outcomeOf(request(0x32, [id, false])),
    rollBack: (id) => outcomeOf(request(0x32, [id, true])),
    outcomeOf,
  };
}

test("sends are provisionally accepted, and appear only at commit", async () => {
  const { raw, declare, commit } = await controller();
  const sender = await raw.sender("committed");
  const id = await declare();

  const state = await raw.send(sender, encode("a", { durable: true }), { state: transactional(id) });
  raw.transfer(sender, encode("b"), { state: transactional(id), settled: true });

  expect([stateName(state), state.value[0].value, stateName(state.value[1])]).toEqual([
    "transactional",
    id.value,
    "accepted",
  ]);
  expect(await client.held("committed")).toEqual([]);
  expect(stateName(await commit(id))).toBe("accepted");
  expect(await client.held("committed")).toEqual(["a", "b"]);
});

test("transactions that are open together end separately, and each only once", async () => {
  const { raw, declare, commit, rollBack } = await controller();
  const sender = await raw.sender("separate");
  const [kept, dropped] = [await declare(), await declare()];
  await raw.send(sender, encode("dropped"), { state: transactional(dropped) });
  await raw.send(sender, encode("kept"), { state: transactional(kept) });

  await rollBack(dropped);
  await commit(kept);

  expect(await client.held("separate")).toEqual(["kept"]);
  expect(conditionOf(await commit(dropped))).toBe("amqp:transaction:unknown-id");
});

test("a rollback redelivers what was settled in it, in order and counted, and a commit consumes it", async () => {
  await client.send("retired", "a", "b");
  const { raw, declare, commit, rollBack } = await controller();
  const [first, second] = [await declare(), await declare()];
  await raw.receiver("retired", 10);
  await raw.receiveAll(2);

  raw.settle(0, transactional(first, accepted()), { last: 1 });
  await rollBack(first);

  await raw.frames.find(({ delivery_id }) => delivery_id === 3);
  const again = raw.frames.unread
    .filter(({ name }) => name === "transfer")
    .map(({ payload }) => rhea.message.decode(payload));
  expect(again.map(({ body, delivery_count }) => [body, delivery_count])).toEqual([
    ["a", 1],
    ["b", 1],
  ]);

  raw.settle(2, transactional(second, accepted()), { last: 3 });
  await commit(second);
  raw.write("close");
  await raw.skipTo("close");
  expect(await client.held("retired")).toEqual([]);
});

test("a delivery that is not settled stays with its receiver after a rollback, and is settled by a commit", async () => {
  await client.send("kept", "work");
  const { raw, declare, commit, rollBack } = await controller();
  const [first, second] = [await declare(), await declare()];
  await raw.receiver("kept", 10);
  const { id } = await raw.receive();

  raw.settle(id, transactional(first, accepted()), { settled: false });
  await rollBack(first);
  raw.settle(id, transactional(second, accepted()), { settled: false });
  await commit(second);

  const settlement = await raw.frames.find(({ name, role }) => name === "disposition" && !role);
  expect([settlement.first, settlement.settled, stateName(settlement.state)]).toEqual([id, true, "accepted"]);
  expect(raw.transfersReceived).toBe(1);
});

test.each([
  ["commit", []],
  ["rollBack", ["work"]],
])("%s decides a delivery whose receiver has closed in the meantime", async (ending, left) => {
  await client.send(`orphan.${ending}`, "work");
  const transactions = await controller();
  const { raw } = transactions;
  const id = await transactions.declare();
  const handle = await raw.receiver(`orphan.${ending}`, 1);
  raw.settle((await raw.receive()).id, transactional(id, accepted()));
  raw.write("detach", { handle, closed: true });
  await raw.expect("detach");

  expect(stateName(await transactions[ending](id))).toBe("accepted");
  expect(await client.held(`orphan.${ending}`)).toEqual(left);
});

test.each([
  ["was rejected", (raw, sender, state) => raw.send(sender, Buffer.from("junk"), { state })],
  ["is unfinished", (raw, sender, state) => raw.transfer(sender, encode("half"), { state, more: true })],
])("a commit fails whole if one of its messages %s", async (name, spoil) => {
  const { raw, declare, commit } = await controller();
  const sender = await raw.sender(`spoilt.${name}`);
  const id = await declare();
  await raw.send(sender, encode("good"), { state: transactional(id) });
  await spoil(raw, sender, transactional(id));

  expect(conditionOf(await commit(id))).toBe("amqp:transaction:rollback");
  expect(await client.held(`spoilt.${name}`)).toEqual([]);
});

test("closing the control link rolls back", async () => {
  await client.send("abandoned.in", "work");
  const { raw, control, declare } = await controller();
  const sender = await raw.sender("abandoned.out");
  const id = await declare();
  await raw.send(sender, encode("result"), { state: transactional(id) });
  await raw.receiver("abandoned.in", 1);
  raw.settle((await raw.receive()).id, transactional(id, accepted()));

  raw.write("detach", { handle: control, closed: true });

  expect(await (await client.receiver("abandoned.in")).texts(1)).toEqual(["work"]);
  expect(conditionOf(await raw.send(sender, encode("late"), { state: transactional(id) }))).toBe(
    "amqp:transaction:unknown-id",
  );
  expect(await client.held("abandoned.out")).toEqual([]);
});

test("another connection cannot use a transaction", async () => {
  const id = await (await controller()).declare();
  expect(conditionOf(await (await controller()).commit(id))).toBe("amqp:transaction:unknown-id");
});

test("a distributed transaction is refused", async () => {
  const { request, outcomeOf } = await controller();
  expect(conditionOf(await outcomeOf(request(0x31, [Buffer.from("xid")])))).toBe("amqp:not-implemented");
});

test("a controller that takes no rejections gets its error as a detach", async () => {
  const onlyAccepted = described(0x28, [...Array(9).fill(null), types.wrap_symbol("amqp:accepted:list")]);
  const { raw, request } = await controller({ source: onlyAccepted });
  request(0x32, [Buffer.from("unknown"), false]);
  expect((await raw.expect("detach")).error.condition).toBe("amqp:transaction:unknown-id");
});
