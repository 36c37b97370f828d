// Limits of the broker's own ports and log, which take many sockets or much output to reach.

import { expect, test } from "vitest";
import { reservePort } from "../../test-support/ports.ts";
import { MIB } from "../../test-support/samples.ts";
import { launchFerrymq, startBroker } from "../support/broker.ts";
import { closeOf, openSocket } from "../support/socket.ts";
import { connectStomp } from "../support/stomp.ts";

test.for([
  { name: "replication", limit: 256 },
  { name: "admin", limit: 10_000 },
])("the $name port takes $limit connections, and refuses the next", async ({ name, limit }) => {
  const replication = { secret: "long enough for a secret", timeout: "2m" };
  const broker = await startBroker({ admin: true, config: { replication } });
  const sockets = [];
  while (sockets.length < limit) sockets.push((await openSocket(broker.ports[name])).resume());

  await closeOf((await openSocket(broker.ports[name])).resume());

  await broker.waitForLog(`has reached its maximumConnections of ${limit}`);
  expect(sockets.filter(({ closed }) => closed)).toEqual([]);
  await (await connectStomp(broker.ports.stomp)).send("/queue/served", "text");
});

test("a log that nobody reads holds up no client, and keeps 16 MiB for later", async () => {
  const port = await reservePort();
  const others = ["openwire", "amqp", "stomp", "ws"].flatMap((name) => ["--port", `${name}=0`]);
  const args = ["start", "--port", `mqtt=${port}`, ...others, "--admin-port", "0"];
  const program = launchFerrymq(args);
  await program.lines.find((line) => line.includes("FerryMQ is ready"));
  // MQTT 3.1.1: a CONNECT with a client id of 60,000 bytes, then a packet of no known type. The log names the id.
  const offence = Buffer.concat([
    Buffer.from("10ecd40300044d51545404020000ea60", "hex"),
    Buffer.alloc(60_000, "x"),
    Buffer.of(0, 0),
  ]);

  program.child.stdout.pause();
  for (let count = 0; count < 400; count++) {
    const socket = await openSocket(port);
    socket.write(offence);
    await closeOf(socket.resume());
  }
  program.child.stdout.resume();

  const { stdout, code } = await program.end();
  expect(code).toBe(0);
  expect(stdout.length).toBeGreaterThan(15 * MIB);
  expect(stdout.length).toBeLessThan(17 * MIB);
});
