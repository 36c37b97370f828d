import { beforeAll, expect, test } from "vitest";
import { expectSoon } from "../../test-support/waiting.ts";
import { ADMIN, adminClient, OPERATORS, operate } from "../support/admin.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { Relay } from "../support/relay.ts";
import { connectStomp, type StompClient } from "../support/stomp.ts";
import { addressOf, openConsole } from "./console.ts";

const AS_ADMIN = { env: { FERRYMQ_USER: ADMIN.user, FERRYMQ_PASSWORD: ADMIN.password } };

let broker: BrokerProcess;
let stomp: StompClient;

beforeAll(async () => {
  broker = await startBroker({ config: { admin: OPERATORS } });
  stomp = await connectStomp(broker.ports.stomp);
});

async function open(address: string) {
  const view = await openConsole(broker, address);
  await view.logIn(ADMIN.user, ADMIN.password);
  await view.page.getByRole("complementary").waitFor();
  return view;
}

test("eight tails and traces in as many tabs share one stream, and a closed tab's tail ends", async () => {
  const first = await open("queues");
  const tabs = [];
  for (let index = 0; index < 8; index++) {
    tabs.push(await first.newTab(addressOf("topic", { name: "shared", tab: index < 6 ? "trace" : "live-tail" })));
    await tabs[index].sees(/^Live$/);
  }
  await stomp.send("/topic/shared", "for all");
  for (const tab of tabs) await tab.sees(/^(Accepted|for all)$/);
  await stomp.send("/queue/not-frozen", "x");
  await first.link("not-frozen").waitFor();

  await tabs[7].visit("overview");
  await tabs[6].page.close({ runBeforeUnload: true });
  await expectSoon(async () => (await adminClient(broker, ADMIN).call("listSubscriptions", {})).total).toBe(0);
});

test("a browser with no shared workers tails too", async () => {
  const view = await open("queues");
  await view.page.evaluate(() => delete globalThis.SharedWorker);
  await view.visit("topic?name=alone");
  await view.sees(/^Live$/);
  await stomp.send("/topic/alone", "seen");
  await view.button("seen").waitFor();
});

test("a list of messages that failed to load has a button, and tries again by itself", async () => {
  await stomp.send("/queue/flaky", "first");
  const view = await open("queue?name=flaky");
  view.expectFailedRequests(/net::ERR_/);
  await view.button("first").waitFor();
  await stomp.send("/queue/flaky", "second");

  await view.page.route("**/messages?*", (route) => route.abort());
  await view.button("Refresh the messages").click();
  await view.sees("what you see may be old");
  await view.filter("TRUE");
  await view.button("Try again").waitFor();
  await view.page.unroute("**/messages?*");
  await view.button("second").waitFor();
  await expectSoon(() => view.page.getByRole("alert").count()).toBe(0);
});

test("a lost answer is unknown, and not a failure, in the console and on the command line", async () => {
  const view = await open("queue?name=flaky");
  view.expectFailedRequests(/net::ERR_/);
  await view.page.route("**/messages", (route) => route.fetch().then(() => route.abort()));
  await view.button("Send a message").click();
  await view.dialog.getByLabel("Body").fill("arrives");
  await view.button("Send", view.dialog).click();
  await view.sees("it is unknown whether this was done", view.dialog);

  const relay = await Relay.open(broker.ports.admin);
  void relay.loseAnswersAfter("arrives too").then(() => relay.refuse());
  const exit = await operate(broker, ["send", "flaky", "arrives too", "--url", `127.0.0.1:${relay.port}`], AS_ADMIN);
  expect(exit).toMatchObject({ code: 3, stderr: expect.stringContaining("it is unknown whether this was done") });
  expect((await stomp.held("/queue/flaky")).slice(-2)).toEqual(["arrives", "arrives too"]);
});

test("a hung broker is not shown as serving: figures fade, a tail stops, and log out and commands return", async () => {
  const view = await open("broker");
  await view.sees("Serving clients");
  const [tail, leaver] = [await view.newTab("topic?name=hung"), await open("overview")];
  await tail.sees(/^Live$/);
  const opacity = () => view.region("Process").evaluate((card) => getComputedStyle(card.parentElement).opacity);

  broker.signal("SIGSTOP");
  try {
    const status = operate(broker, ["status"], AS_ADMIN);
    await leaver.page.getByRole("button", { name: "Log out" }).click();
    await leaver.sees("The broker did not confirm it");
    await view.sees(/does not answer. What you see is as it was at \d\d:/);
    expect(await view.value("Role")).toBe("No answer");
    expect(await view.page.getByText("Serving clients").count()).toBe(0);
    expect(Number(await opacity())).toBeLessThan(1);
    await tail.sees(/^Stopped$/);
    expect(await status).toMatchObject({ code: 3, stderr: expect.stringContaining("does not answer") });
  } finally {
    broker.signal("SIGCONT");
  }
  await view.sees("Serving clients");
  await expectSoon(opacity).toBe("1");
});
