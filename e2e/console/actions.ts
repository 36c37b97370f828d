import { expect } from "vitest";
import { expectSoon } from "../../test-support/waiting.ts";
import { adminClient } from "../support/admin.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { RawMqtt } from "../support/raw-mqtt.ts";
import { connectStomp, INDIVIDUAL } from "../support/stomp.ts";
import { addressOf } from "./console.ts";

/** What the actions below need of a broker. */
export const ACTIONS_CONFIG = {
  destinationPolicy: [{ queue: "retried", redeliveryPolicy: { initialRedeliveryDelay: "1h" } }],
};

/** Does something in the console, and returns the check of what must then hold, on this broker or its successor. */
type Action = (view, broker: BrokerProcess) => Promise<(broker: BrokerProcess) => Promise<void>>;

const stompOn = (broker: BrokerProcess) => connectStomp(broker.ports.stomp);
const held = async (broker: BrokerProcess, queue: string) => (await stompOn(broker)).held(`/queue/${queue}`);
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `m${index}.`);

export async function reject(broker: BrokerProcess, destination: string, bodies: string[], headers = {}) {
  const stomp = await connectStomp(broker.ports.stomp, { "client-id": "picky" });
  const inbox = await stomp.subscribe(destination, { ...INDIVIDUAL, ...headers });
  await stomp.sendAll(destination, bodies);
  for (const message of await inbox.take(bodies.length)) await message.nack();
  await stomp.disconnect();
}

async function move(view, button: string, kind: string, name: string) {
  await view.button(button).click();
  await view.name(kind, name);
  await view.confirm("Move");
}

export const ACTIONS: Record<string, Action> = {
  async "ticks last over a change of page, and only they are deleted or moved"(view, broker) {
    await (await stompOn(broker)).sendAll("/queue/ticked", numbered(120), { colour: "red" });
    await view.visit(addressOf("queue", { name: "ticked", selector: "colour = 'red'" }));
    await view.sees("0 selected");
    expect(await view.button("Delete").isDisabled()).toBe(true);
    for (const body of ["m1.", "m2."]) await view.row(body).getByRole("checkbox").check();
    await view.button("Next page").click();
    await view.button("m50.").waitFor();
    await view.button("Delete").click();
    await view.sees("Delete 2 messages that you selected?");
    await view.confirm("Delete");
    await view.sees("0 selected");

    await view.row("m50.").getByRole("checkbox").check();
    await view.button("Previous page").click();
    await view.row("m0.").getByRole("checkbox").check();
    await move(view, "Move", "Queue", "ticked.moved");
    return async (serving) => {
      expect(await held(serving, "ticked.moved")).toEqual(["m0.", "m50."]);
      expect(await held(serving, "ticked")).toHaveLength(116);
    };
  },

  async "all that match are counted first, and what comes after the count is spared"(view, broker) {
    const stomp = await stompOn(broker);
    await stomp.sendAll("/queue/matched", numbered(60), { colour: "red" });
    await stomp.send("/queue/matched", "blue", { colour: "blue" });
    await view.visit(addressOf("queue", { name: "matched", selector: "colour = 'red'" }));
    await view.button("Delete all that match").click();
    await view.sees("Delete 60 messages matching colour = 'red'?");
    await stomp.send("/queue/matched", "late", { colour: "red" });
    await view.confirm("Delete");
    expect(await view.toast("Deleted 60 messages")).toBe("good");
    return async (serving) => expect(await held(serving, "matched")).toEqual(["blue", "late"]);
  },

  async "dead letters that were parked still go home, and are not counted as consumed"(view, broker) {
    await reject(broker, "/queue/home", ["a", "b", "c"]);
    await view.visit("queue?name=ActiveMQ.DLQ");
    await move(view, "Move all", "Queue", "parked");
    await view.sees("also 3 moved");
    expect(await view.value("Consumed")).toBe("0");

    await view.visit("queue?name=parked");
    await view.button("a").click();
    expect(await view.value("Came from", view.dialog)).toBe("queue://home");
    await view.button("Replay", view.dialog).click();
    await view.confirm("Replay");
    return async (serving) => {
      await adminClient(serving).call("replayMessages", { queue: "parked", waitMs: 20_000 });
      expect(await held(serving, "home")).toEqual(["a", "b", "c"]);
    };
  },

  async "a move to a topic with no subscriber is refused, and a replay that does nothing says why"(view, broker) {
    await (await stompOn(broker)).sendAll("/queue/kept", ["a", "b", "c"]);
    await view.visit("queue?name=kept");
    view.expectFailedRequests(/404.*\/move/);
    await view.button("Move all").click();
    await view.name("Topic", "nobody/listens");
    await view.button("Move", view.dialog).click();
    await view.sees("would be lost", view.dialog.getByRole("alert"));
    await view.confirm("Cancel");

    await reject(broker, "/topic/fleeting", ["orphan"], { "activemq.subscriptionName": "gone" });
    const admin = adminClient(broker);
    await admin.call("deleteSubscription", {
      id: (await admin.call("listSubscriptions", { search: "gone" })).items[0].id,
    });
    await view.visit("dead-letters");
    await view.button("Replay", view.row("fleeting")).click();
    await view.confirm("Replay");
    expect(await view.toast(/Replayed 0 messages.*1 whose subscription or temporary queue is gone/)).toBe("warning");
    return async (serving) => expect(await held(serving, "kept")).toEqual(["a", "b", "c"]);
  },

  async "messages that wait for a retry are shown, and are moved, deleted and purged"(view, broker) {
    await reject(broker, "/queue/retried", ["to move", "to delete", "to purge"]);
    await view.visit("queue?name=retried");
    await view.sees("Retry at", view.row("to move"));
    await view.row("to move").getByRole("checkbox").check();
    await move(view, "Move", "Queue", "retried.moved");
    await view.row("to delete").getByRole("checkbox").check();
    await view.button("Delete").click();
    await view.confirm("Delete");
    await view.button("Purge").click();
    await view.sees("Purge 1 message in");
    await view.confirm("Purge");
    expect(await view.toast("Purged 1 message")).toBe("good");
    return async (serving) => {
      expect(await adminClient(serving).call("getQueue", { queue: "retried" })).toMatchObject({
        waiting: 0,
        inFlight: 0,
      });
      expect(await held(serving, "retried.moved")).toEqual(["to move"]);
    };
  },

  async "what an offline member of a shared subscription holds at QoS 2 is shown, and purged"(view, broker) {
    const connect = ({ ports }) => RawMqtt.connect(ports.mqtt, { clientId: "member", clean: false });
    const [member, publisher] = [await connect(broker), await RawMqtt.connect(broker.ports.mqtt)];
    await member.subscribe("$share/crew/jobs", { qos: 2 });
    for (const body of ["one", "two"]) await publisher.publish("jobs", body, { qos: 2 });
    await member.messages.take(2);
    await member.disconnect();

    await view.visit("subscriptions?search=crew");
    await view.row("crew").getByRole("link").click();
    await expectSoon(() => view.column("messages", "Body")).toEqual(["one", "two"]);
    expect(await view.value("Consumed")).toBe("0");
    await view.button("Purge").click();
    await view.confirm("Purge");
    expect(await view.toast("Purged 2 messages")).toBe("good");
    return async (serving) => {
      const returned = await connect(serving);
      await (await RawMqtt.connect(serving.ports.mqtt)).publish("jobs", "new", { qos: 2 });
      expect((await returned.messages.next()).text).toBe("new");
    };
  },
};
