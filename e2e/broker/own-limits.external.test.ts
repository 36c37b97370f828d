// Limits of the broker's own ports and log, which take many sockets or much output to reach.
import { once } from "node:events";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { FERRYMQ_BIN, startBroker } from "../support/broker.ts";
import { temporaryDirectory } from "../support/cleanup.ts";
import { reservePort } from "../support/ports.ts";
import { Program } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";

const MIB = 1024 * 1024;

async function openSocket(port) {
  const socket = net.connect(port, "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  return socket.resume();
}

test.for([
  { name: "replication", limit: 256 },
  { name: "admin", limit: 10_000 },
])("the $name port takes $limit connections, and refuses the next", async ({ name, limit }) => {
  const replication = { secret: "long enough for a secret", timeout: "2m" };
  const broker = await startBroker({ admin: true, config: { replication } });
  const sockets = [];
  while (sockets.length < limit) sockets.push(await openSocket(broker.ports[name]));

  await once(await openSocket(broker.ports[name]), "close");

  await broker.waitForLog(`has reached its maximumConnections of ${limit}`);
  expect(sockets.filter(({ closed }) => closed)).toEqual([]);
  await (await connectStomp(broker.ports.stomp)).send("/queue/served", "text");
});

test("a log that nobody reads holds up no client, and keeps 16 MiB for later", async () => {
  const port = await reservePort();
  const others = ["openwire", "amqp", "stomp", "ws"].flatMap((name) => ["--port", `${name}=0`]);
  const args = ["start", "--port", `mqtt=${port}`, ...others, "--admin-port", "0"];
  const program = new Program(process.execPath, [FERRYMQ_BIN, ...args], { cwd: temporaryDirectory() });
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
    await once(socket, "close");
  }
  program.child.stdout.resume();

  const { stdout, code } = await program.end();
  expect(code).toBe(0);
  expect(stdout.length).toBeGreaterThan(15 * MIB);
  expect(stdout.length).toBeLessThan(17 * MIB);
});
