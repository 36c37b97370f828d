// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the configuration's own placeholders

import { expect, test } from "vitest";
import { errorOf, findingsOf, load } from "./folder.ts";

const JETTY = "org.eclipse.jetty";
const JAAS = "org.apache.activemq.jaas";
const array = (...items: string[]) =>
  `<Arg><Array>${items.map((item) => `<Item>${item}</Item>`).join("")}</Array></Arg>`;
const JAAS_SERVICE = `<New class="${JETTY}.security.jaas.JAASLoginService"><Set name="loginModuleName">web</Set></New>`;

/** A conf folder laid out as ActiveMQ 6.3 has it. */
function conf({ properties = "", service = JAAS_SERVICE, included = ["127.0.0.1", "::1"] } = {}) {
  const constraint = (path: string, ...roles: string[]) =>
    `<Call name="put"><Arg>${path}</Arg><Arg><Call name="from">${array(...roles)}</Call></Arg></Call>`;
  return {
    "activemq.xml": '<beans><broker/><import resource="jetty-spring.xml"/></beans>',
    "jetty-spring.xml": `<beans><bean class="org.apache.activemq.spring.jetty.JettyServerBean">
      <property name="jettyXmlDirectory" value="\${activemq.conf}/jetty"/></bean></beans>`,
    "jetty-spring.properties": `jettyXmlFiles=logins.xml\njettyHttpXmlFiles=http.xml\njetty.http.port=8200\n${properties}`,
    "jetty/http.xml": `<Configure><New class="${JETTY}.server.ServerConnector">
      <Set name="host" property="jetty.http.host"/>
      <Set name="port"><Property name="jetty.http.port" default="8080"/></Set></New></Configure>`,
    "jetty/logins.xml": `<Configure>\n${service}<New class="${JETTY}.server.handler.InetAccessHandler"><Set name="handler">
      <New class="${JETTY}.security.SecurityHandler$PathMapped">
        ${constraint("/*", "users", "staff")}${constraint("/admin/*", "staff")}</New></Set>
      ${included.length > 0 ? `<Call name="include">${array(...included)}</Call>` : ""}</New></Configure>`,
    "login.config": `web { ${JAAS}.PropertiesLoginModule required; };`,
    user: "ada=tide-table",
    group: "staff=ada",
  };
}

test("the port, the users and the roles are read from the files that jetty-spring.properties lists", () => {
  expect(load(conf()).admin).toMatchObject({
    host: "127.0.0.1",
    port: 8200,
    users: [{ username: "ada", password: "tide-table", groups: ["staff"] }],
    adminGroups: ["staff"],
    viewerGroups: [],
  });
  expect(findingsOf(conf()).filter((finding) => !finding.startsWith("maps"))).toEqual([]);
});

test.each([
  [{ included: [] }, "0.0.0.0"],
  [{ included: [], properties: "jetty.http.host=127.0.0.2" }, "127.0.0.2"],
  [{ included: [], properties: "httpsEnabled=true" }, "127.0.0.1"],
  [{ included: ["127.0.0.1", "10.0.0.0/8"] }, "127.0.0.1"],
])("with %j, the port is on %s", (options, host) => {
  expect(load(conf(options)).admin?.host).toBe(host);
});

test("a realm's path may start with a property", () => {
  const service = `<New class="${JETTY}.security.HashLoginService">
    <Set name="config"><Property name="jetty.base"/>/conf/realm</Set></New>`;
  expect(load({ ...conf({ service }), realm: "vic: look-out, staff" }).admin?.users).toMatchObject([
    { username: "vic" },
  ]);
});

test("what is not understood stops the start or asks for a login", () => {
  const service = `<New class="${JETTY}.security.JDBCLoginService"/>`;
  expect(errorOf(conf({ service }))).toMatch(/^jetty\/logins.xml:2: .*JDBCLoginService/);
  expect(errorOf(conf({ properties: "jettyExtraXmlFiles=gone.xml" }))).toContain("cannot read jetty/gone.xml");
  expect(errorOf(conf({ properties: "jetty.http.port=http" }))).toMatch(/^jetty\/http.xml:3: .*whole number/);
  expect(load(conf({ service: "" })).admin).toMatchObject({ loginRequired: true, users: [] });
});
