import { beforeAll, expect, test } from "vitest";
import { expectSoon } from "../../test-support/waiting.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { connectStomp } from "../support/stomp.ts";
import { ACTIONS, ACTIONS_CONFIG, reject } from "./actions.ts";
import { openConsole } from "./console.ts";

let broker: BrokerProcess;

beforeAll(async () => {
  const individual = { deadLetterStrategy: { strategy: "individual" } };
  const destinationPolicy = [
    ...ACTIONS_CONFIG.destinationPolicy,
    { queue: "own.>", ...individual },
    { topic: "own.>", ...individual },
  ];
  broker = await startBroker({ admin: true, config: { destinationPolicy } });
});

test("dead letters are gathered from every dead-letter queue, with the subscription that refused them", async () => {
  await reject(broker, "/queue/own.invoices", ["a", "b", "c"]);
  await reject(broker, "/topic/own.news", ["d", "e"], { "activemq.subscriptionName": "archive" });
  await reject(broker, "/topic/own.news", ["f"]);
  await (await connectStomp(broker.ports.stomp)).sendAll("/queue/ActiveMQ.DLQ.Queue.by-hand", Array(4).fill("g"));
  const view = await openConsole(broker, "dead-letters");
  const counts = () => expectSoon(() => view.column("causes", "Count"));
  await counts().toEqual(["4", "3", "2", "1"]);
  await view.sees("No cause is recorded", view.row("by-hand"));
  await view.sees("Refused by picky:archive", view.row("own.news"));

  // The plain subscriber's have the same cause and origin as the durable one's.
  await view.button("Delete", view.row("own.news").last()).click();
  await view.confirm("Delete");
  await counts().toEqual(["4", "3", "2"]);

  view.expectFailedRequests(/404/);
  await view.page.getByLabel("Queue", { exact: true }).fill("ActiveMQ.DQL");
  await view.button("Read the dead letters").click();
  await view.sees("queue://ActiveMQ.DQL does not exist");
  await view.page.getByLabel("Queue", { exact: true }).fill("/queue/ActiveMQ.DLQ.Queue.own.invoices");
  await view.button("Read the dead letters").click();
  await counts().toEqual(["3"]);
});

test("an action on a ticked message that has gone meanwhile says so", async () => {
  const stomp = await connectStomp(broker.ports.stomp);
  await stomp.send("/queue/hasty", "taken");
  const view = await openConsole(broker, "queue?name=hasty");
  await view.row("taken").getByRole("checkbox").check();
  await (await stomp.subscribe("/queue/hasty")).next();
  await view.button("Delete").click();
  await view.confirm("Delete");
  expect(await view.toast("Deleted 0 messages. 1 of the chosen had gone already")).toBe("warning");
});

test.each(Object.entries(ACTIONS))("%s", async (_name, action) => {
  const check = await action(await openConsole(broker), broker);
  await check(broker);
});
