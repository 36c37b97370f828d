import { numbered } from "../../../test-support/samples.ts";

const OWN = { subscription: { name: "own", lifetime: "session" }, creditMode: "connection", presettle: "qos0" };

/** A client with a session, as MQTT makes one. */
export async function connectDevice(broker, clientId, { keepForMs = Infinity, resume = true, will, ...request } = {}) {
  const client = await broker.connect({ clientId, takeOver: true, session: { resume, keepForMs, will }, ...request });
  client.consumerId = await client.subscribe(undefined, OWN);
  client.addFilter = (destination, more) =>
    client.ask({ kind: "addFilter", consumerId: client.consumerId, filter: { destination, maxQos: 2, ...more } });
  return client;
}

/** Leaves that many sessions subscribed and offline. Resolves to their client ids. */
export async function sleepingDevices(broker, count, destination, keepForMs = Infinity) {
  const clientIds = numbered(count).map((number) => `device-${number}`);
  for (const clientId of clientIds) {
    const device = await connectDevice(broker, clientId, { keepForMs });
    await device.addFilter(destination);
    device.vanish();
  }
  return clientIds;
}
