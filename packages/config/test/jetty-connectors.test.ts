// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the configuration's own placeholders

import { expect, test } from "vitest";
import { Authority } from "../../../test-support/certificates.ts";
import { configFromObject, convertToYaml, loadConfig } from "../src/index.ts";
import { findingsOf, load, writeFolder } from "./folder.ts";

const JETTY = "org.eclipse.jetty";
const server = new Authority().issueServer();
const properties = (values: Record<string, string>) =>
  Object.entries(values)
    .map(([name, value]) => `<property name="${name}" value="${value}"/>`)
    .join("");
const bean = (type: string, inside: string, id = "any") => `<bean id="${id}" class="${type}">${inside}</bean>`;
const connector = (inside: string) =>
  bean(`${JETTY}.server.ServerConnector`, `<constructor-arg ref="Server"/>${inside}`);
const factory = (more = {}) =>
  bean(
    `${JETTY}.util.ssl.SslContextFactory$Server`,
    properties({
      keyStorePath: "${activemq.conf}/web.pem",
      keyStorePassword: "OBF:1v2j1uum1xtv1zej1zer1xtn1uvk1v1v",
      ...more,
    }),
    "tls",
  );

const PORT_BEAN = bean("org.apache.activemq.web.WebConsolePort", properties({ host: "127.0.0.1", port: "8161" }));
const USUAL_ADDRESS = properties({
  host: "#{systemProperties['jetty.host']}",
  port: "#{systemProperties['jetty.port']}",
});
const PLAIN = connector(USUAL_ADDRESS);
const secure = (more = {}) =>
  connector(`<constructor-arg>${factory(more)}</constructor-arg>${properties({ port: "8162" })}`);

const conf = (connectors: string, beans = "") => ({
  "activemq.xml": '<beans><broker/><import resource="jetty.xml"/></beans>',
  "jetty.xml": `<beans>${PORT_BEAN}${beans}${bean(`${JETTY}.server.Server`, `<property name="connectors"><list>${connectors}</list></property>`, "Server")}</beans>`,
  "jetty-realm.properties": "ada: tide-table, admin",
  "web.pem": server.key + server.cert,
});

test("a connector's own address counts, and -Djetty.host and -Djetty.port come before the port bean's", () => {
  expect(load(conf(PLAIN)).admin).toMatchObject({ host: "127.0.0.1", port: 8161, https: false });
  expect(load(conf(connector(properties({ host: "127.0.0.2", port: "9000" })))).admin).toMatchObject({
    host: "127.0.0.2",
    port: 9000,
  });
  expect(load(conf(PLAIN), { ACTIVEMQ_OPTS: "-Djetty.host=0.0.0.0 -Djetty.port=9001" }).admin).toMatchObject({
    host: "0.0.0.0",
    port: 9001,
    fallBackToLoopback: true,
  });
});

test("with a secure connector beside the plain one, both ports open", () => {
  const file = writeFolder(conf(PLAIN + secure()));
  const { config } = loadConfig(file, {});
  expect(config.admin).toMatchObject({
    host: "0.0.0.0",
    port: 8162,
    https: true,
    sslContext: { certificate: expect.stringMatching(/conf\/web.pem$/), keyStorePassword: "password" },
    plainHttp: { host: "127.0.0.1", port: 8161 },
  });
  expect(load({ "broker.yaml": convertToYaml(file, {}) }).admin).toEqual(config.admin);
});

test("the key store's bean is found through references, and a lone secure connector opens no plain port", () => {
  const tls = bean(
    `${JETTY}.server.SslConnectionFactory`,
    '<constructor-arg ref="tls"/><constructor-arg value="http/1.1"/>',
  );
  const files = conf(
    connector(`<constructor-arg><list>${tls}</list></constructor-arg>${USUAL_ADDRESS}`),
    factory({ excludeProtocols: "TLSv1.1,TLSv1.2" }),
  );
  const { admin } = load(files);
  expect(admin).toMatchObject({ port: 8161, https: true, sslContext: { minVersion: "TLSv1.3" } });
  expect(admin?.plainHttp).toBeUndefined();
});

test("Jetty 7's secure connector names its key store itself", () => {
  const settings = properties({ port: "8162", keystore: "file:${activemq.conf}/web.pem", password: "sesame" });
  expect(load(conf(bean(`${JETTY}.server.ssl.SslSelectChannelConnector`, settings))).admin).toMatchObject({
    port: 8162,
    sslContext: { keyStorePassword: "sesame" },
  });
});

test("a console that asked for client certificates does not open to the network without them", () => {
  const files = conf(PLAIN + secure({ needClientAuth: "true" }));
  expect(load(files).admin).toMatchObject({ host: "127.0.0.1", https: true });
  expect(findingsOf(files)).toContainEqual(expect.stringMatching(/on loopback only: .*client certificates/));
});

test("a missing key store keeps the console on loopback, and does not stop the broker", () => {
  const files = conf(connector(properties({ host: "0.0.0.0" })) + secure({ keyStorePath: "gone.ks" }));
  expect(load(files).admin).toMatchObject({ host: "127.0.0.1", port: 8161, https: false });
  expect(findingsOf(files)).toContainEqual(expect.stringMatching(/on loopback only: .*key store was not found/));
});

test("ActiveMQ 6.3's files give the key store too, and a plain port that only redirected stays on loopback", () => {
  const jettyConnector = (id: string, port: number) =>
    `<New id="${id}" class="${JETTY}.server.ServerConnector"><Set name="port">${port}</Set></New>`;
  const files = {
    "activemq.xml": '<beans><broker/><import resource="jetty-spring.xml"/></beans>',
    "jetty-spring.xml": '<beans><bean class="org.apache.activemq.spring.jetty.JettyServerBean"/></beans>',
    "jetty-spring.properties":
      "jettyHttpXmlFiles=http.xml\njettyHttpsXmlFiles=ssl.xml\nhttpsEnabled=true\nstore=conf/web.pem",
    "jetty/http.xml": `<Configure>${jettyConnector("httpConnector", 8161)}</Configure>`,
    "jetty/ssl.xml": `<Configure>${jettyConnector("sslConnector", 8443)}
      <New class="${JETTY}.util.ssl.SslContextFactory$Server"><Set name="keyStorePath">
        <Call name="resolvePath"><Arg><Property name="jetty.base"/></Arg><Arg><Property name="store"/></Arg></Call>
      </Set></New><New class="${JETTY}.server.handler.SecuredRedirectHandler"/></Configure>`,
    "web.pem": server.key + server.cert,
  };
  expect(load(files).admin).toMatchObject({
    host: "0.0.0.0",
    port: 8443,
    sslContext: { key: expect.stringMatching(/conf\/web.pem$/) },
    plainHttp: { host: "127.0.0.1", port: 8161 },
  });
});

test("a second port is refused without HTTPS, or if it is more open than the first", () => {
  const sslContext = { certificate: server.certFile, key: server.keyFile };
  expect(() => configFromObject({ admin: { plainHttp: { port: 1 } } })).toThrow("has no effect without https");
  const admin = { https: true, sslContext, plainHttp: { host: "0.0.0.0", port: 1 } };
  expect(() => configFromObject({ admin })).toThrow("only if admin.host is");
});
