import { expect, test } from "vitest";
import { numbered } from "../../test-support/samples.ts";
import { startBroker } from "../support/broker.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";

const TOTAL = 2000;
const WINDOW = 50;

/** Handles each item of an inbox until its connection ends. */
async function forEachUntilClosed(inbox, handle) {
  for (;;) {
    const item = await inbox.next().catch(() => undefined);
    if (item === undefined) return;
    handle(item);
  }
}

/** The sender's half of QoS 2, with the state that a client keeps over reconnections. */
class Sender {
  #next = 0;
  /** The packet to repeat for each id in flight. */
  #inFlight = new Map();

  attach(client) {
    const send = (packet) => {
      this.#inFlight.set(packet.messageId, packet.cmd === "publish" ? { ...packet, dup: true } : packet);
      client.send(packet);
    };
    // Each id is used again as soon as it is free, so one that the broker wrongly remembers swallows a message.
    const publishNext = (messageId) => {
      this.#inFlight.delete(messageId);
      if (this.#next < TOTAL) send(client.publishPacket("counted", String(this.#next++), { qos: 2, messageId }));
    };
    client.send(...this.#inFlight.values());
    if (this.#next === 0) for (let messageId = 1; messageId <= WINDOW; messageId++) publishNext(messageId);
    return forEachUntilClosed(client.replies, ({ cmd, messageId }) => {
      if (cmd === "pubrec") send({ cmd: "pubrel", messageId });
      else publishNext(messageId);
    });
  }
}

/** The receiver's half. It reads `packets`, because the order of PUBLISH and PUBREL for one id matters. */
class Receiver {
  texts = [];
  #unreleased = new Set();

  async receiveUpTo(client, count) {
    for (let index = 0; this.texts.length < count; index++) {
      await this.#arrivalOf(client, index);
      const { cmd, messageId, payload } = client.packets[index];
      if (cmd === "publish") {
        if (!this.#unreleased.has(messageId)) this.texts.push(payload.toString());
        this.#unreleased.add(messageId);
        client.send({ cmd: "pubrec", messageId });
      } else if (cmd === "pubrel") {
        this.#unreleased.delete(messageId);
        client.send({ cmd: "pubcomp", messageId });
      }
    }
  }

  async #arrivalOf(client, index) {
    while (index === client.packets.length) await new Promise((resolve) => client.socket.once("data", resolve));
  }
}

test.each(["counted", "$share/group/counted"])(
  "killed again and again amid QoS 2 traffic, the broker delivers each message once and in order to %s",
  async (filter) => {
    const broker = await startBroker();
    const connect = (clientId) => RawMqtt.connect(broker.ports.mqtt, { clientId, clean: false });
    const first = await connect("receiver");
    await first.subscribe(filter, { qos: 2 });
    await first.disconnect();
    const [sender, receiver] = [new Sender(), new Receiver()];

    for (const count of [300, 800, 1400, TOTAL]) {
      if (!broker.running) await broker.start();
      const sending = sender.attach(await connect("sender"));
      await receiver.receiveUpTo(await connect("receiver"), count);
      await broker.kill();
      await sending;
    }

    expect(receiver.texts).toEqual(numbered(TOTAL));
  },
);
