import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import tls from "node:tls";
import { beforeAll, expect, test } from "vitest";
import { temporaryDirectory, temporaryFile } from "../../test-support/files.ts";
import { runFerrymq, startBroker } from "../support/broker.ts";
import { outputOf, requireProgram } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";

const cwd = temporaryDirectory();
const file = (name: string) => path.join(cwd, name);
const read = (name: string) => fs.readFileSync(file(name), "utf8");
const openssl = (line: string) => outputOf(requireProgram("openssl", "openssl"), line.split(" "), { cwd });

const CERTIFICATES = {
  sha256: [1024, "-sha256 -days 2"],
  sha1: [1024, "-sha1 -days 2"],
  md5: [1024, "-md5 -days 2"],
  small: [768, "-sha256 -days 2"],
  expired: [1024, "-sha1 -days 0"],
  held: [1024, "-sha1 -days 0"],
};

beforeAll(async () => {
  await openssl("req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj /CN=ca -sha1");
  for (const [name, [bits, options]] of Object.entries(CERTIFICATES)) {
    await openssl(`req -newkey rsa:${bits} -nodes -keyout ${name}.key -out ${name}.csr -subj /CN=${name}`);
    await openssl(`x509 -req -in ${name}.csr -CA ca.pem -CAkey ca.key -out ${name}.pem ${options}`);
  }
  fs.writeFileSync(file("trust.pem"), read("ca.pem") + read("held.pem"));
  await openssl("pkcs12 -export -inkey sha1.key -in sha1.pem -passout pass:harbour -out sha1.p12");
}, 60_000);

const pem = (name: string) => ({ certificate: file(`${name}.pem`), key: file(`${name}.key`) });
const listener = (name: string, keys: object, options = "") => ({
  name,
  uri: `stomp+ssl://127.0.0.1:0?needClientAuth=true${options}`,
  sslContext: { ...keys, trustStore: file("trust.pem") },
});
const configWith = (...transportConnectors: object[]) =>
  temporaryFile("broker.yaml", JSON.stringify({ transportConnectors }));

test("a listener whose own certificate has SHA-1 judges clients as Java does, and the others stay strict", async () => {
  const broker = await startBroker({
    configFile: configWith(
      listener("old", { keyStore: file("sha1.p12"), keyStorePassword: "harbour" }),
      listener("only13", pem("sha1"), "&enabledCipherSuites=TLS_AES_128_GCM_SHA256"),
      listener("new", pem("sha256")),
    ),
  });
  expect((await broker.waitForLog("signed with SHA-1")).listener).toMatch(/old|only13/);

  const admitted = async (name: string, options: tls.ConnectionOptions = {}) => {
    const names: string[] = [];
    for (const client of Object.keys(CERTIFICATES)) {
      const identity = { cert: read(`${client}.pem`), key: read(`${client}.key`) };
      const lenient = { ciphers: `${tls.DEFAULT_CIPHERS}:@SECLEVEL=0`, rejectUnauthorized: false };
      const socket = tls.connect({ host: "127.0.0.1", port: broker.ports[name], ...identity, ...lenient, ...options });
      await once(socket, "secureConnect")
        .then(() => connectStomp(socket))
        .then(
          () => names.push(client),
          () => socket.destroy(),
        );
    }
    return names;
  };
  const tls12 = { maxVersion: "TLSv1.2" } as const;
  expect(await admitted("old")).toEqual(["sha256", "sha1", "held"]);
  expect(await admitted("old", tls12)).toEqual(["sha256", "sha1", "held"]);
  expect(await admitted("old", { ...tls12, sigalgs: "RSA+SHA1" })).toEqual([]);
  expect(await admitted("only13")).toEqual(["sha256", "sha1", "held"]);
  expect(await admitted("only13", tls12)).toEqual([]);
  expect(await admitted("new")).toEqual(["sha256"]);
});

test.each([
  [() => pem("md5"), "signed with SHA-1 or MD5"],
  [() => ({ keyStore: temporaryFile("a.ks", Buffer.from("cececece00000002", "hex")) }), "-srcstoretype JCEKS"],
])("a key store that cannot be served is refused with what to do: %#", async (keys, message) => {
  const { code, stdout, stderr } = await runFerrymq(["config", "check", configWith(listener("a", keys()))]);
  expect([code, stdout + stderr]).toEqual([1, expect.stringContaining(message)]);
});
