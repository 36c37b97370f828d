import { beforeAll, describe, expect, test } from "vitest";
import { startBroker } from "../support/broker.ts";
import { joinAs, PROTOCOLS, pairsOf } from "./parties.ts";

/** A name as MQTT spells it, and as the other protocols do. */
const NAMES = [
  ["plain/orders/eu", "plain.orders.eu"],
  ["spBv1.0/site/10.0.0.7", "spBv1/0.site.10/0/0/7"],
  ["/empty//levels/", ".empty..levels."],
  ["literal/*/>", "literal.+.#"],
  ["marks/a,b/what?", "marks.a%2Cb.what%3F"],
  ["plus/a%2B", "plus.a*"],
  ["percent/100%/a%20b/%2C", "percent.100%.a%20b.%252C"],
  ["unicode/Küche/温度 😀", "unicode.Küche.温度 😀"],
];

let ports: Record<string, number>;

beforeAll(async () => {
  ({ ports } = await startBroker());
});

async function join(protocol) {
  const party = await joinAs(protocol, ports);
  const spell = (kind, [slashed, dotted]) => party.address(kind, protocol.startsWith("MQTT") ? slashed : dotted);
  return { ...party, spell };
}

describe.each(pairsOf(PROTOCOLS))("from %s to %s", (from, to) => {
  test("every topic name arrives, spelt the receiver's way", async () => {
    const [sender, receiver] = [await join(from), await join(to)];
    const everything = await receiver.listen(receiver.spell("topic", ["#", ">"]));

    for (const name of NAMES) await sender.send(sender.spell("topic", name), { body: "x" });

    for (const name of NAMES) {
      expect((await everything.next()).destination).toBe(receiver.spell("topic", name));
    }
  });

  test("a one-level wildcard counts levels, and not dots or slashes", async () => {
    const [sender, receiver] = [await join(from), await join(to)];
    const sites = await receiver.listen(receiver.spell("topic", ["spBv1.0/+/10.0.0.7", "spBv1/0.*.10/0/0/7"]));

    await sender.send(sender.spell("topic", ["spBv1.0/a/b/10.0.0.7", "spBv1/0.a.b.10/0/0/7"]), { body: "two levels" });
    await sender.send(sender.spell("topic", ["spBv1.0/a.b/10.0.0.7", "spBv1/0.a/b.10/0/0/7"]), { body: "one level" });

    expect((await sites.next()).bytes.toString()).toBe("one level");
  });

  test("a literal * in a subscription is no wildcard", async () => {
    const [sender, receiver] = [await join(from), await join(to)];
    const literal = ["star/*", "star.+"];
    const stars = await receiver.listen(receiver.spell("topic", literal));

    await sender.send(sender.spell("topic", ["star/other", "star.other"]), { body: "other" });
    await sender.send(sender.spell("topic", literal), { body: "star" });

    expect((await stars.next()).bytes.toString()).toBe("star");
  });

  test("a queue keeps a message until the receiver comes", async () => {
    const [sender, receiver] = [await join(from), await join(to)];
    const pair = `${PROTOCOLS.indexOf(from)}${PROTOCOLS.indexOf(to)}`;
    const name = [`jobs/v1.2/${pair}`, `jobs.v1/2.${pair}`];

    await sender.send(sender.spell("queue", name), { body: "job" });

    const arrival = await (await receiver.listen(receiver.spell("queue", name))).next();
    expect([arrival.destination, arrival.bytes.toString()]).toEqual([receiver.spell("queue", name), "job"]);
  });
});

describe.each(["STOMP", "AMQP"] as const)("in %s", (protocol) => {
  const SPELLINGS = [
    (address) => `${address}?consumer.exclusive=true`,
    (address) => ` ${address} `,
    (address) => address.replace(/[^/]+$/, " $&"),
  ];

  test("options and outer spaces are no part of a name", async () => {
    const [party, device] = [await join(protocol), await join("MQTT 5")];
    const address = party.address("queue", `spelt${protocol}`);
    const jobs = await device.listen(`$queue/spelt${protocol}`);

    for (const spell of SPELLINGS) await party.send(spell(address), { body: "x", replyTo: spell(address) });

    for (const _ of SPELLINGS) expect((await jobs.next()).replyTo).toBe(`$queue/spelt${protocol}`);
  });

  test("an option in a name makes its consumer exclusive", async () => {
    const [ordinary, exclusive] = [await join(protocol), await join(protocol)];
    const address = ordinary.address("queue", `exclusive${protocol}`);
    await ordinary.listen(address);
    const jobs = await exclusive.listen(`${address}?consumer.exclusive=true`);

    for (const body of "abc") await ordinary.send(address, { body });

    for (const body of "abc") expect((await jobs.next()).bytes.toString()).toBe(body);
  });
});
