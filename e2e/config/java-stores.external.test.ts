import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import tls from "node:tls";
import { configFromObject } from "@ferrymq/config";
import { beforeAll, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { temporaryDirectory, temporaryFile } from "../../test-support/files.ts";
import { activeMqXml, startActiveMq } from "../support/activemq.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { outputOf, requireProgram } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";

const root = new Authority("Root");
const issuing = new Authority("Issuing", root);
const server = issuing.issueServer();
const [device, lost] = [issuing.issueClient("device"), issuing.issueClient("lost")];
const cwd = temporaryDirectory({ "list.pem": issuing.revocationList(lost) });
const file = (name: string) => path.join(cwd, name);

const openssl = (line: string) => outputOf(requireProgram("openssl", "openssl"), line.split(" "), { cwd });
const keytool = (line: string) => outputOf(requireProgram("keytool", "default-jdk-headless"), line.split(" "), { cwd });

beforeAll(async () => {
  const exported = `pkcs12 -export -inkey ${server.keyFile} -in ${server.certFile} -name ec -passout pass:harbour`;
  await openssl(`${exported} -legacy -out old.p12`);
  await openssl(`${exported} -out new.p12`);
  await openssl(`pkcs12 -export -nokeys -in ${issuing.certFile} -passout pass:harbour -legacy -out old-trust.p12`);
  await openssl("crl -in list.pem -outform DER -out list.der");
  const jks = "-storetype JKS -storepass harbour -noprompt -keystore";
  const trust = `-importcert -alias issuing -file ${issuing.certFile}`;
  await keytool(
    "-importkeystore -srckeystore new.p12 -srcstorepass harbour -srcalias ec -destkeystore broker.ks -deststoretype JKS -deststorepass harbour -destkeypass pilot-1",
  );
  fs.copyFileSync(file("broker.ks"), file("one.ks"));
  await keytool(`-genkeypair -alias rsa -keyalg RSA -dname CN=rsa -keypass harbour ${jks} broker.ks`);
  await keytool(`-genkeypair -alias dsa -keyalg DSA -dname CN=dsa -keypass harbour ${jks} dsa.ks`);
  await keytool(`${trust} ${jks} broker.ts`);
  // Java's own PKCS #12, with an RSA key and a trusted authority side by side.
  await keytool("-genkeypair -alias rsa -keyalg RSA -dname CN=rsa -storepass harbour -keystore both.p12");
  await keytool(`${trust} -storepass harbour -noprompt -keystore both.p12`);
}, 120_000);

async function handshake(
  broker: Pick<BrokerProcess, "ports">,
  listener: string,
  options: tls.ConnectionOptions = device,
) {
  const socket = tls.connect({ host: "127.0.0.1", port: broker.ports[listener], ca: root.cert, ...options });
  await once(socket, "secureConnect");
  return socket;
}

/** With an expression, an option that ActiveMQ ignores, and one that it takes although it starts with a capital. */
function xmlWithJavaStores(ports: Record<string, number>): string {
  const elements = `<sslContext><sslContext keyStore="${file("one.ks")}" keyStorePassword="harbour"
    keyStoreKeyPassword="##{systemProperties['unset'] ?: 'pilot-' + 1}" trustStore="${file("broker.ts")}"
    trustStorePassword="harbour" crlPath="${file("list.der")}"/></sslContext>`;
  const options = [
    "NeedClientAuth=true",
    "wireformat.maxFrameSize=1",
    "transport.enabledCipherSuites=TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
  ];
  return activeMqXml(ports, { elements }).replace(/127\.0\.0\.1:\d+/, `$&?${options.join("&amp;")}`);
}

test.each([
  ["ActiveMQ", () => startActiveMq({ listeners: ["stomp+ssl"], xml: xmlWithJavaStores })],
  ["FerryMQ", () => startBroker({ configFile: temporaryFile("activemq.xml", xmlWithJavaStores({ "stomp+ssl": 0 })) })],
])("%s serves from JKS files, with only the issuing authority and its revocation list", async (_, start) => {
  const broker = await start();
  const socket = await handshake(broker, "stomp+ssl");
  expect([socket.getProtocol(), socket.getCipher().name]).toEqual(["TLSv1.2", "ECDHE-ECDSA-AES256-GCM-SHA384"]);
  await (await connectStomp(socket)).send("/queue/a", "longer than one byte");

  const otherCipher = { ...device, ciphers: "ECDHE-ECDSA-AES128-GCM-SHA256" };
  for (const stranger of [{}, otherCipher, lost, root.issueClient("of the root")]) {
    await expect(handshake(broker, "stomp+ssl", stranger).then(connectStomp)).rejects.toThrow();
  }
  await broker.stop();
});

test("-Djavax.net.ssl names PKCS #12 files in the old encryption", async () => {
  const configFile = file("plain.xml");
  fs.writeFileSync(configFile, activeMqXml({ "stomp+ssl": 0 }).replace(":0", ":0?needClientAuth=true"));
  const stores = { keyStore: file("old.p12"), trustStore: file("old-trust.p12") };
  const options = Object.entries(stores).map(
    ([key, name]) => `-Djavax.net.ssl.${key}=${name} -Djavax.net.ssl.${key}Password=harbour`,
  );
  const broker = await startBroker({ configFile, env: { ACTIVEMQ_OPTS: options.join(" ") } });

  const client = await connectStomp(await handshake(broker, "stomp+ssl"));
  await broker.reload();
  await client.send("/queue/a", "still connected");
  expect((await connectStomp(await handshake(broker, "stomp+ssl"))).connected.version).toBe("1.2");
});

const subjectsOf = (pem = "") =>
  (pem.match(/-----BEGIN[^-]+-----[^-]+-----END[^-]+-----/g) ?? []).map((each) => new X509Certificate(each).subject);
const opened = (keys: Record<string, string>) => configFromObject({ sslContext: keys }).sslContext?.converted;

test.each([
  ["broker.ts", ["CN=Issuing"]],
  ["both.p12", ["CN=Issuing", "CN=rsa"]],
  ["new.p12", ["CN=localhost"]],
])("as a trust store, %s gives what Java would trust: %j", (name, subjects) => {
  expect(subjectsOf(opened({ trustStore: file(name), trustStorePassword: "harbour" })?.trusted)).toEqual(subjects);
});

test.each(["broker.ks", "both.p12"])("keyAlias picks a key of %s", (name) => {
  const { chain, secretKey } = opened({ keyStore: file(name), keyStorePassword: "harbour", keyAlias: "RSA" }) ?? {};
  expect(subjectsOf(chain)).toEqual(["CN=rsa"]);
  expect(() => tls.createSecureContext({ cert: chain, key: secretKey })).not.toThrow();
});

test.each([
  ["broker.ks", { keyStorePassword: "wrong" }, "the password is wrong"],
  ["old.p12", { keyStorePassword: "wrong" }, "the password is wrong"],
  ["broker.ks", { keyAlias: "ec" }, "its own password is wrong"],
  ["broker.ks", { keyAlias: "other" }, 'has no key "other"'],
  ["broker.ts", {}, "holds no private key"],
  ["dsa.ks", {}, "holds a DSA key"],
  ["list.der", {}, "is not JKS, PKCS #12 or PEM"],
])("the key store %s with %j is refused: %s", (name, keys, message) => {
  expect(() => opened({ keyStore: file(name), keyStorePassword: "harbour", ...keys })).toThrow(message);
});
