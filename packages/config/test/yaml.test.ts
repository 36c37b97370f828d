// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the configuration's own placeholders

import path from "node:path";
import { expect, test } from "vitest";
import { configFromObject, loadConfig } from "../src/index.ts";
import { errorOf, load, writeFolder } from "./folder.ts";

const yaml = (text: string | Buffer) => ({ "broker.yaml": text });
const user = (password: string) => yaml(`authentication:\n  users:\n    - username: a\n      password: ${password}\n`);

const listener = (scheme: string, key: string) => `transportConnectors:\n  - uri: ${scheme}://localhost:1\n    ${key}`;
const deadLetters = (keys: string) => `destinationPolicy:\n  - queue: a\n    deadLetterStrategy: { ${keys} }`;

test("a file that sets nothing means the standard ports on loopback", () => {
  const config = load(yaml("# nothing yet\n"));
  expect(config).toEqual(configFromObject());
  expect(config.transportConnectors.map(({ host, port }) => `${host}:${port}`)).toEqual(
    [61616, 5672, 61613, 1883, 61614].map((port) => `127.0.0.1:${port}`),
  );
});

test.each([
  ["64mb", 64 * 2 ** 20],
  ["64 MB", 64 * 2 ** 20],
  ["64MiB", 64 * 2 ** 20],
  ["1.5 g", 1.5 * 2 ** 30],
  ["62k", 62 * 1024],
  ["1000", 1000],
])("the size %s is %d bytes", (text, bytes) => {
  expect(load(yaml(`systemUsage:\n  memoryUsage: ${text}`)).systemUsage.memoryUsage).toBe(bytes);
});

test.each([
  ["30s", 30_000],
  ["250", 250],
  ["250 ms", 250],
  ["5m", 300_000],
  ["1.5 hours", 5_400_000],
  ["7d", 604_800_000],
])("the duration %s is %d ms", (text, milliseconds) => {
  expect(load(yaml(`reload:\n  checkPeriod: ${text}`)).reload.checkPeriod).toBe(milliseconds);
});

test.each([
  [
    "\nsystemUsage:\n  memoryUsage: 1,5 GB",
    'broker.yaml:3: systemUsage.memoryUsage: expected a size such as 64mb, from 1b up, but found "1,5 GB"',
  ],
  [
    "systemUsage:\n  memoryUsag: 1gb",
    'broker.yaml:2: systemUsage.memoryUsag: there is no such key; did you mean "memoryUsage"?',
  ],
  ["\n\nauthorisation: {}", 'broker.yaml:3: authorisation: there is no such key; did you mean "authorization"?'],
  ["users: []", "broker.yaml:1: users: there is no such key; it belongs under authentication"],
  ["authorization:\n# entries: []", "broker.yaml:1: authorization: expected a map"],
  ["persistent: maybe", 'broker.yaml:1: persistent: expected true or false, but found "maybe"'],
  ["persistent: true\npersistent: false", "broker.yaml:2: this key is already set above"],
  ["transportConnectors:\n  - name: a", "broker.yaml:2: transportConnectors[0].uri: is missing"],
  ["transportConnectors:\n  - uri: mqtts://localhost:1", 'did you mean "mqtt+ssl"?'],
  [
    "transportConnectors:\n  - uri: mqtt://localhost",
    "broker.yaml:2: transportConnectors[0].uri: expected a URI with a host and a port",
  ],
  ["transportConnectors:\n  - uri: ssl://localhost:1?needClientAth=true", 'did you mean "needClientAuth"?'],
  ["transportConnectors:\n  - uri: ssl://localhost:1", "ssl:// needs an sslContext"],
  ["transportConnectors:\n  - uri: tcp://localhost:1?needClientAuth=true", "client certificates need TLS"],
  [
    "destinationPolicy:\n  - queuePrefetch: 1",
    "broker.yaml:2: destinationPolicy[0]: expected exactly one of the keys queue, topic",
  ],
  ["destinationPolicy:\n  - queue: >\n    queuePrefetch: 1", "a lone > needs quotes"],
  ["destinationPolicy:\n  - queue: a.>.b", "with > only at the end"],
  [
    "authorization:\n  entries:\n    - topic: d.{clientId}\n      read: a",
    "until authorization.clientIds ties ids to logins",
  ],
  ["authorization:\n  entries:\n    - topic: d/{user}/x\n      read: a", "a whole level, with dots around it"],
  ["authorization:\n  entries:\n    - topic: a\n      read: *", "put quotes around a value"],
  ["persistenceAdapter:\n  journal:\n    journalMaxFileLength: 2gb", "from 64kb to 1gb"],
  [
    listener("mqtt", "sslContext: { certificate: a, key: b }"),
    ":3: transportConnectors[0].sslContext: has no effect on mqtt://",
  ],
  [listener("auto", "webSocket: { allowedOrigins: a }"), "webSocket: has no effect on auto://"],
  [listener("udp", "proxyProtocol: true"), "proxyProtocol: has no effect on udp://"],
  [listener("http", "maxInactivity: 1m"), "maxInactivity: has no effect on http://"],
  [listener("mqtt", "loginTimeout: 0"), "loginTimeout: expected more than 0"],
  [listener("mqtt", "maxFrameSize: 2gb"), "from 1kb to 1gb"],
  [deadLetters("queuePrefix: failed."), "deadLetterStrategy.queuePrefix: needs strategy: individual"],
  [deadLetters("strategy: individual, deadLetterQueue: failed"), "deadLetterQueue: needs strategy: shared"],
  [deadLetters("deadLetterQueue: a.*"), "with no wildcard"],
  [
    "persistent: false\npersistenceAdapter:\n  database: { url: 'mysql://db/mq' }",
    ":3: persistenceAdapter.database: would hold nothing",
  ],
  [
    "admin:\n  users:\n    - { username: ada, password: a, certificate: CN=ada }",
    "admin.users[0].certificate: there is no such key",
  ],
  ["\n", "broker.yaml: is empty"],
  ["log:\n  level:\u00a0warn\n  format: json", "broker.yaml:2: has a no-break space"],
  ["dataDirectory: ${activemq.data}/x", "the environment variable activemq.data is not set"],
  ["brokerName: ${NAME}", "broker.yaml:1: brokerName: the environment variable NAME is not set"],
])("%j is refused with its place and cause", (text, message) => {
  expect(errorOf(yaml(text))).toContain(message);
});

test("all mistakes are reported at once, in the file's order", () => {
  const lines = errorOf(yaml("log:\n  level: loud\nbrokerNme: a\npersistent: 7\n")).split("\n");
  expect(lines.map((line) => line.split(": ")[0])).toEqual(["broker.yaml:2", "broker.yaml:3", "broker.yaml:4"]);
});

test.each(["007", "1e3", "true", "null", "0x10", "12:30"])("the password %s stays as it was typed", (password) => {
  expect(load(user(password)).authentication.users[0].password).toBe(password);
});

test.each([
  "!tide-42",
  "*tide-42",
  "@tide-42",
  "'tide-42",
  "[tide-42]",
  "|tide-42",
  '"a\\qtide-42"',
  "scrypt:14:tide-42",
])("a mistake in the password %s is reported without the password", (password) => {
  const message = errorOf(user(password));
  expect(message).toContain("broker.yaml");
  expect(message).not.toContain("tide-42");
});

test("a password that a comma splits is reported without its parts", () => {
  expect(errorOf(yaml("authentication:\n  users: [{ username: a, password: x,tide-42 }]"))).toBe(
    "broker.yaml:2: authentication.users[0]: has an unknown key with no value; put quotes around a value that holds a comma",
  );
});

test("an environment variable fills in a value, and cannot add keys", () => {
  const env = { SECRET: "x\nallowAnonymous: true # ${OTHER}", LIMIT: "1gb" };
  const text = `${user("${SECRET}")["broker.yaml"]}systemUsage:\n  storeUsage: \${LIMIT}\nbrokerName: \${UNSET:-b}-$\${LIMIT}`;
  expect(load(yaml(text), env)).toMatchObject({
    allowAnonymous: false,
    brokerName: "b-${LIMIT}",
    systemUsage: { storeUsage: 2 ** 30 },
    authentication: { users: [{ password: env.SECRET }] },
  });
});

test("paths start at the file's folder", () => {
  const file = writeFolder(yaml("dataDirectory: ../store\nlog:\n  auditFile: audit.log"));
  expect(loadConfig(file).config).toMatchObject({
    dataDirectory: path.join(file, "../../store"),
    log: { auditFile: path.join(file, "../audit.log") },
  });
});

test("a listener's keys win over its URI's options, and nio changes nothing", () => {
  const { transportConnectors } = configFromObject({
    transportConnectors: [
      { uri: "mqtt+nio://[::1]:1883?maximumConnections=5&wireFormat.maxFrameSize=2048", maximumConnections: 7 },
      { uri: "mqtt://localhost:0" },
      { uri: "ws://localhost:80/" },
      { uri: "nio://localhost:1?transport.connectAttemptTimeout=500&keepAlive=true&trace=true" },
    ],
  });
  expect(transportConnectors).toMatchObject([
    { name: "mqtt", protocol: "mqtt", host: "::1", maximumConnections: 7, maxFrameSize: 2048 },
    { name: "mqtt-2", port: 0, maxFrameSize: 100 * 2 ** 20 },
    { name: "ws", protocol: "websocket", port: 80 },
    { name: "tcp", protocol: "openwire", loginTimeout: 500 },
  ]);
});

test("an adapter's options reach it in one spelling", () => {
  const uri = "auto://localhost:1?textByContentType=No&transport.wireFormat.idleTimeout=5&maximumConnections=2";
  expect(
    Object.fromEntries(configFromObject({ transportConnectors: [{ uri }] }).transportConnectors[0].uriOptions),
  ).toEqual({
    "transport.textByContentType": "false",
    "wireFormat.idleTimeout": "5",
  });
});

test("anchors and merge keys work", () => {
  const config = load(
    yaml("destinationPolicy:\n  - &base { queue: a, queuePrefetch: 3 }\n  - <<: *base\n    queue: b\n"),
  );
  expect(config.destinationPolicy[1]).toMatchObject({ queue: [{ name: "b" }], queuePrefetch: 3 });
});

test("a byte-order mark, CRLF and comments change nothing, and names need not be ASCII", () => {
  const clean = "brokerName: Fähre ⛴\ndestinations:\n  - queue: 注文.größe\n";
  const config = load(yaml(`\uFEFF# Übersicht\r\n${clean.replaceAll("\n", "  # why\r\n\r\n")}`));
  expect(config).toEqual(load(yaml(clean)));
  expect(config).toMatchObject({ brokerName: "Fähre ⛴", destinations: [{ queue: { name: "注文.größe" } }] });
});

test("a file that is not UTF-8 is refused, not misread", () => {
  expect(errorOf(yaml(Buffer.from("brokerName: Fähre", "latin1")))).toBe(
    "broker.yaml: is not UTF-8 text; save it as UTF-8",
  );
});

test("a missing file is named", () => {
  expect(() => loadConfig("/no/such/broker.yaml")).toThrow(
    "cannot read /no/such/broker.yaml: no such file or directory",
  );
});

test("a forwarding selector that cannot be read is an error with its line", () => {
  const text =
    "compositeDestinations:\n  - queue: in\n    forwardTo:\n      - queue: out\n        selector: colour =\n";
  expect(errorOf(yaml(text))).toMatch(/^broker\.yaml:5: .*selector/);
});
