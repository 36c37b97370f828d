import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { temporaryDirectory } from "../../test-support/files.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { mosquittoPub } from "../support/mosquitto.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { outputOf, requireProgram } from "../support/programs.ts";
import { connectors } from "./support.ts";

const publicAuthority = new Authority("The authority that signs the broker");
const fleetAuthority = new Authority("The authority that signs devices");
const directory = temporaryDirectory();
const keyStore = path.join(directory, "broker.p12");
const sslContext = { keyStore, keyStorePassword: "sesame", trustStore: fleetAuthority.certFile };
const pinned = { keyFile: path.join(directory, "pinned.key"), certFile: path.join(directory, "pinned.pem") };
let broker: BrokerProcess;

const openssl = (...args) => outputOf(requireProgram("openssl", "openssl"), args, { cwd: directory });

beforeAll(async () => {
  const server = publicAuthority.issueServer();
  const contents = ["-inkey", server.keyFile, "-in", server.certFile, "-certfile", publicAuthority.certFile];
  await openssl("pkcs12", "-export", ...contents, "-passout", "pass:sesame", "-out", keyStore);
  const files = ["-keyout", pinned.keyFile, "-out", pinned.certFile];
  await openssl("req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=pinned", ...files);

  const secure = { scheme: "mqtt+ssl", needClientAuth: true };
  const transportConnectors = connectors({
    plain: "mqtt",
    fleet: secure,
    pinned: { ...secure, sslContext: { ...sslContext, trustStore: pinned.certFile } },
  });
  broker = await startBroker({ config: { transportConnectors, sslContext } });
});

async function publishAs({ keyFile, certFile }, listener, text) {
  const tls = ["--cafile", publicAuthority.certFile, "--key", keyFile, "--cert", certFile];
  return (await mosquittoPub(broker.ports[listener], [...tls, "-q", "1", "-t", "secure", "-m", text])).code;
}

test("mosquitto_pub reaches a broker whose key is in a PKCS #12 file, by an issued or a pinned certificate", async () => {
  const { client, messages } = await connectMqtt(broker.ports.plain);
  await client.subscribeAsync("secure");
  expect(await publishAs(fleetAuthority.issueClient("device"), "fleet", "issued")).toBe(0);
  expect(await publishAs(pinned, "pinned", "pinned")).toBe(0);
  expect(await messages.texts(2)).toEqual(["issued", "pinned"]);
});

test("the authority in the broker's own key store cannot admit clients", async () => {
  expect(await publishAs(publicAuthority.issueClient("stranger"), "fleet", "intrusion")).not.toBe(0);
  await broker.waitForLog("its client certificate does not verify");
});

test("a wrong key store password stops the start, and is named as the cause", async () => {
  const config = {
    transportConnectors: connectors({ mqtt: "mqtt+ssl" }),
    sslContext: { ...sslContext, keyStorePassword: "wrong" },
  };
  await expect(startBroker({ config })).rejects.toThrow("the password is wrong");
});
