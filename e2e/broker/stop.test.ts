import fs from "node:fs";
import { expect, test } from "vitest";
import { launchFerrymq, startBroker } from "../support/broker.ts";
import { RawStomp } from "../support/raw-stomp.ts";
import { connectStomp } from "../support/stomp.ts";

test.for(["SIGTERM", "SIGINT"] as const)("%s, even twice, stops it cleanly and tells its clients", async (signal) => {
  const broker = await startBroker();
  const client = await connectStomp(broker.ports.stomp);
  await client.send("/queue/kept", "message");
  // One that never logs in, and never hangs up, keeps the broker stopping until the second signal has come.
  const silent = await RawStomp.open(broker.ports.stomp);
  silent.socket.allowHalfOpen = true;

  broker.signal(signal);
  await broker.waitForLog("FerryMQ is stopping");
  broker.signal(signal);

  expect(await broker.exited).toMatchObject({ code: 0, stderr: "" });
  expect(await client.closed).toMatchObject({ reason: "unavailable" });
  expect(broker.log.filter(({ msg }) => msg.includes("stop")).map(({ msg }) => msg)).toEqual([
    "FerryMQ is stopping",
    "FerryMQ has stopped",
  ]);
  await broker.start();
  expect(await (await connectStomp(broker.ports.stomp)).browse("/queue/kept")).toMatchObject([{ text: "message" }]);
});

test("a standby opens no port while it waits for the store, and a signal stops it there", async () => {
  const master = await startBroker({ config: { persistenceAdapter: { journal: { waitForLock: true } } } });
  const args = ["start", "--config", master.configFile, "--data", master.dataDirectory];
  const standby = launchFerrymq(args);
  await standby.lines.find((line) => /wait/i.test(line));

  expect(await standby.end()).toMatchObject({ code: 0, stdout: expect.not.stringContaining("Listening") });
});

test("a store that fails stops the broker with the cause, and the send is not confirmed", async () => {
  const broker = await startBroker({ config: { persistenceAdapter: { journal: { journalMaxFileLength: "64kb" } } } });
  const client = await connectStomp(broker.ports.stomp);
  // The journal finds out when it needs its next file.
  fs.renameSync(broker.dataDirectory, `${broker.dataDirectory}-gone`);

  const sendMany = async (): Promise<void> => {
    for (let count = 0; count < 100; count++) await client.send("/queue/doomed", "x".repeat(64 * 1024));
  };

  await expect(sendMany()).rejects.toThrow();
  expect(await broker.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/^ferrymq: .*ENOENT.*\n$/) });
});
