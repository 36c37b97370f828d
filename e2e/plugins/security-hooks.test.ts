import type { Broker } from "@ferrymq/app";
import { beforeAll, describe, expect, test } from "vitest";
import type { Inbox } from "../support/inbox.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { openStompWebSocket } from "../support/websocket.ts";
import { embed, eventsOf, PROTOCOLS, SPEAKERS } from "./support.ts";

const logins = new Map();
const barred = new Set();
let broker: Broker;
let errors: Inbox<{ msg: string }>;

beforeAll(async () => {
  ({ broker, errors } = await embed({
    async authenticate({ userName = "" }, client) {
      logins.set(userName, client);
      if (userName === "broken") throw new Error("The database's password is hunter2");
      if (userName === "brief") return { name: userName, expiresAt: Date.now() + 300 };
      if (userName === "confined") return { name: userName, permissions: { write: ["mqtt://own/#"] } };
      if (client.headers?.cookie === "session=7") return { name: "browser" };
      return userName !== "" && userName !== "stranger" && { name: userName };
    },
    authorize({ user, levels }) {
      if (levels[0] === "broken") throw new Error("No answer");
      return barred.has(user) ? false : undefined;
    },
  }));
});

describe.each(PROTOCOLS)("over %s", (protocol) => {
  const connect = (user) => SPEAKERS[protocol](broker.ports, user);

  test("authenticate sees the client, and lets it in or keeps it out", async () => {
    await (await connect("ann")).leave();

    // AMQP logs in before it names its container.
    const clientId = protocol === "amqp" ? undefined : "ann-id";
    const { address, protocol: seenProtocol, clientId: seenId } = logins.get("ann");
    expect([address, seenProtocol, seenId]).toEqual(["127.0.0.1", protocol, clientId]);
    await expect(connect("stranger")).rejects.toThrow();
  });

  test("hooks that throw refuse, and only the log has the error", async () => {
    const refusal = await connect("broken").catch((error) => error);
    await expect((await connect(`bob-${protocol}`)).send("broken", "text")).rejects.toThrow();

    expect(refusal).toBeInstanceOf(Error);
    expect(refusal.message).not.toContain("hunter2");
    const messages = (await errors.take(2)).map(({ msg }) => msg);
    expect(messages).toEqual(["The authenticate hook failed", "The authorize hook failed"]);
  });

  test("a client has the permissions that authenticate gave it, and no others", async () => {
    const speaker = await connect("confined");

    await speaker.send("own.t", "text");
    await expect(speaker.send("other.t", "text")).rejects.toThrow(/authorized/);
    await broker.disconnect({ user: "confined" });
  });

  test("authorize is not asked again until its answers are invalidated", async () => {
    const user = `cy-${protocol}`;
    const speaker = await connect(user);
    await speaker.send("readings", "first");

    barred.add(user);
    await speaker.send("readings", "second");
    await broker.invalidate({ user });

    await expect(speaker.send("readings", "third")).rejects.toThrow(/authorized/);
  });
});

test("invalidate closes a consumer that may no longer read", async () => {
  const stomp = await connectStomp(broker.ports.stomp, { login: "di", passcode: "secret" });
  await stomp.subscribe("/queue/orders");

  barred.add("di");
  await broker.invalidate({ user: "di" });

  expect((await stomp.errors.next()).message).toContain("not authorized");
});

test("a connection ends at the expiresAt of its login", async () => {
  const disconnects = eventsOf(broker, "disconnect");

  await (await SPEAKERS.mqtt(broker.ports, "brief")).closed;

  expect(await disconnects.find(({ user }) => user === "brief")).toMatchObject({ reason: "not-authorized" });
});

test("authenticate sees a WebSocket's headers, but no cookie that a foreign page has made the browser send", async () => {
  await connectMqtt(broker.urls.ws, { username: "eve", wsOptions: { headers: { "X-Tenant": "north" } } });
  const fromPage = async (origin) =>
    connectStomp(await openStompWebSocket(broker.urls.ws, { origin, headers: { cookie: "session=7" } }));

  expect(logins.get("eve").headers).toMatchObject({ "x-tenant": "north" });
  await fromPage("http://localhost:3000");
  await expect(fromPage("https://example.com")).rejects.toMatchObject({ reason: "bad-credentials" });
});
