// A broker inside a program, where each device has its own login and its own topics. It prints the devices' keys.
// Run it with `node examples/device-broker.js`. `DELETE /devices/NAME` on its web port throws a device out.
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createBroker } from "ferrymq";

const { MQTT_PORT = 1883, HTTP_PORT = 3000 } = process.env;

// This stands in for your database. A key is long and random, so a plain hash is enough to store it.
const keyHashes = new Map();
const hashOf = (key = "") => createHash("sha256").update(key).digest("hex");

for (const name of ["kitchen", "cellar"]) {
  const key = randomUUID();
  keyHashes.set(name, hashOf(key));
  console.log(`The key of ${name} is ${key}`);
}

const broker = await createBroker({
  persistent: false,
  transportConnectors: [{ uri: `mqtt://127.0.0.1:${MQTT_PORT}` }],
  authenticate({ userName, password }, { protocol }) {
    if (protocol === "in-process") return { name: "backend" };
    if (keyHashes.get(userName) !== hashOf(password)) return false;
    const permissions = {
      write: [`mqtt://devices/${userName}/readings`],
      read: [`mqtt://devices/${userName}/commands`],
    };
    return { name: userName, groups: ["devices"], permissions };
  },
});

const backend = await broker.connect();
broker.on("connect", ({ user, protocol }) => console.log(`${user} came over ${protocol}`));
broker.on("disconnect", ({ user, reason }) => console.log(`${user} left: ${reason}`));

await backend.work("mqtt://devices/+/readings", async (reading) => {
  // The broker vouches for `user`, whatever the device says of itself.
  console.log(`${reading.user} reports ${reading.text()}`);
  await backend.send(`mqtt://devices/${reading.user}/commands`, "sleep");
});

// A real program would check who asks this.
const server = createServer(async (request, response) => {
  const name = request.method === "DELETE" && /^\/devices\/(\w+)$/.exec(request.url)?.[1];
  if (!keyHashes.delete(name)) return response.writeHead(404).end();
  await broker.disconnect({ user: name });
  response.writeHead(204).end();
});
broker.attach(server, { path: "/mq" });
await once(server.listen(HTTP_PORT, "127.0.0.1"), "listening");
console.log(`Devices connect to ${broker.urls.mqtt} or ws://127.0.0.1:${server.address().port}/mq`);

await Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
await broker.stop();
server.close();
