import { expect, test } from "vitest";
import { Authority } from "../../../test-support/certificates.ts";
import { configFromObject, withoutSecrets } from "../src/index.ts";
import { errorOf, findingsOf, load, writeFolder, xml } from "./folder.ts";

const authority = new Authority();
const server = authority.issueServer();
const SSL_CONTEXT = '<sslContext><sslContext keyStore="own.pem" trustStore="trusted.pem"/></sslContext>';
const withUri = (uri: string, sslContext = SSL_CONTEXT) => ({
  ...xml(
    `<transportConnectors><transportConnector uri="${uri.replaceAll("&", "&amp;")}"/></transportConnectors>${sslContext}`,
  ),
  "own.pem": server.key + server.cert,
  "trusted.pem": authority.cert,
});
const listenerOf = (uri: string) => load(withUri(uri)).transportConnectors[0];

test.each([
  [
    "wireformat.maxFrameSize=2048",
    /^unsupported .* does nothing on a listener; did you mean "wireFormat.maxFrameSize"/,
  ],
  ["jms.useAsyncSend=true", /^unsupported .* option jms.useAsyncSend does nothing/],
  ["transport.prefetch=5", /^differs .* credit/],
  ["websocket.maxIdleTime=5", /^skipped .* Jetty/],
  ["transport.verifyHostName=true", /^skipped .*verifyHostName/],
])("with %s, an activemq.xml starts with a note, and YAML does not", (option, note) => {
  const uri = `tcp://127.0.0.1:1?${option}`;
  expect(listenerOf(uri)).toEqual(listenerOf("tcp://127.0.0.1:1"));
  expect(findingsOf(withUri(uri))).toContainEqual(expect.stringMatching(note));
  expect(() => configFromObject({ transportConnectors: [{ uri }] })).toThrow("there is no option");
});

test.each([
  ["ssl://h:1?NeedClientAuth=true&transport.MaximumConnections=5", { clientAuth: "need", maximumConnections: 5 }],
  ["stomp://h:1?transport.maxFrameSize=2048", { maxFrameSize: 2048 }],
  ["auto://h:1?wireFormat.amqp.maxFrameSize=4096&wireFormat.maxFrameSize=2048", { maxFrameSize: 4096 }],
  ["auto://h:1?auto.protocols=default,stomp", { autoProtocols: ["openwire", "stomp"] }],
])("%s takes effect, as in ActiveMQ", (uri, listener) => {
  expect(listenerOf(uri)).toMatchObject(listener);
});

test.each([
  ["ssl://h:1?needClientAuth=true&transport.verifyHostName=true", "not compared with its address"],
  ["wss://h:1?transport.trustStore=other.ts", "use the broker's <sslContext>"],
  ["tcp://h:1?wireFormat=stomp", "name the protocol in the scheme"],
  ["auto://h:1?auto.protocols=amqp,xmpp", "expected some of default"],
  ["ssl://h:1?transport.enabledCipherSuites=SSL_RSA_WITH_RC4_128_SHA", "none is offered"],
  ["ssl://h:1?enabledProtocols=TLSv1.2&enabledCipherSuites=TLS_AES_128_GCM_SHA256", "none is offered with TLSv1.2"],
])("%s stops the start, since other clients would get in", (uri, message) => {
  expect(errorOf(withUri(uri))).toContain(message);
});

test.each([
  ["enabledProtocols=TLSv1,TLSv1.1,TLSv1.2", { minVersion: "TLSv1.2", maxVersion: "TLSv1.2" }],
  ["enabledProtocols=TLSv1.3", { minVersion: "TLSv1.3", maxVersion: "TLSv1.3" }],
  ["enabledProtocols=TLSv1", {}],
  [
    "enabledCipherSuites=TLS_RSA_WITH_AES_256_CBC_SHA, SSL_RSA_WITH_RC4_128_SHA,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
    { minVersion: "TLSv1.2", maxVersion: "TLSv1.2", ciphers: "AES256-SHA:ECDHE-RSA-CHACHA20-POLY1305" },
  ],
  [
    "enabledCipherSuites=TLS_CHACHA20_POLY1305_SHA256,TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    {
      minVersion: "TLSv1.2",
      maxVersion: "TLSv1.3",
      ciphers: "TLS_CHACHA20_POLY1305_SHA256:ECDHE-ECDSA-AES128-GCM-SHA256",
    },
  ],
])("transport.%s limits that listener", (option, limits) => {
  expect(listenerOf(`ssl://h:1?transport.${option}`).tlsLimits).toEqual(limits);
});

test("the versions and suites that are not offered are named", () => {
  const uri =
    "ssl://h:1?enabledProtocols=TLSv1.1,TLSv1.2&enabledCipherSuites=TLS_RSA_WITH_AES_128_CBC_SHA,SSL_RSA_WITH_RC4_128_SHA";
  expect(findingsOf(withUri(uri)).filter((finding) => finding.includes("not offered"))).toEqual([
    expect.stringMatching(/: TLSv1.1$/),
    expect.stringMatching(/: SSL_RSA_WITH_RC4_128_SHA$/),
  ]);
});

test("Java's own stores serve where there is no sslContext", () => {
  const own = writeFolder({ "own.pem": server.key + server.cert });
  const env = {
    ACTIVEMQ_OPTS: `-Djavax.net.ssl.keyStore=${own} -Djavax.net.ssl.keyStorePassword="a b"`,
    ACTIVEMQ_SSL_OPTS: `-Djavax.net.ssl.trustStore=${authority.certFile}`,
  };
  const uri = "ssl://h:1?needClientAuth=true";
  expect(load(withUri(uri, ""), env).sslContext).toMatchObject({
    key: own,
    keyStorePassword: "a b",
    trustStore: authority.certFile,
  });
  expect(load(withUri(uri), env).sslContext?.trustStore).toMatch(/trusted.pem$/);
  expect(errorOf(withUri(uri, ""), { ACTIVEMQ_OPTS: "-Djavax.net.ssl.keyStore=/gone" })).toMatch(
    /^-Djavax.net.ssl.keyStore: cannot read/,
  );
});

test("each store that does not open is named, with the cause", () => {
  const stores = {
    "own.pem": Buffer.from("cececece00000002", "hex"),
    "trusted.pem": Buffer.from("feedfeed00000002", "hex"),
  };
  expect(errorOf({ ...withUri("ssl://h:1?needClientAuth=true"), ...stores }).split("\n")).toEqual([
    expect.stringMatching(/:3: <sslContext keyStore>: .* keytool -importkeystore -srckeystore own.pem .* PKCS12$/),
    expect.stringMatching(/:3: <sslContext trustStore>: trusted.pem is damaged/),
  ]);
});

test("a key that was taken out of a store is not in a support bundle", () => {
  const config = load(withUri("ssl://h:1"));
  const sslContext = { ...config.sslContext, converted: { secretKey: server.key } };
  expect(JSON.stringify(withoutSecrets({ ...config, sslContext }))).not.toContain("PRIVATE KEY");
});

test("a connector that has only a standard name, as on Amazon MQ, listens on that port of loopback", () => {
  const named = (name: string) =>
    xml(`<transportConnectors><transportConnector name="${name}"/></transportConnectors>`);
  expect(load(named("openwire")).transportConnectors).toMatchObject([{ host: "127.0.0.1", port: 61616 }]);
  expect(errorOf(named("other"))).toContain("expected a uri");
});
