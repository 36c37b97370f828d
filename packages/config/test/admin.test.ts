import { expect, test } from "vitest";
import { configFromObject, withoutSecrets } from "../src/index.ts";
import { load } from "./folder.ts";

const BROKER = '<beans><broker/><import resource="jetty.xml"/></beans>';
const bean = (type: string, properties: Record<string, string>, id = "any") => {
  const inside = Object.entries(properties).map(([name, value]) => `<property name="${name}" value="${value}"/>`);
  return `<bean id="${id}" class="${type}">${inside.join("")}</bean>`;
};

function adminOf(jettyBeans: string, files: Record<string, string> = {}) {
  return load({ "activemq.xml": BROKER, "jetty.xml": `<beans>${jettyBeans}</beans>`, ...files }).admin;
}

test("the admin port stays closed unless the configuration asks for it", () => {
  expect(configFromObject().admin).toBeUndefined();
  expect(configFromObject({ admin: {} }).admin).toMatchObject({ host: "127.0.0.1", port: 8161 });
});

test("a realm's passwords may be obfuscated, and its roles are those that jetty.xml names", () => {
  const realm = "ops: OBF:1v2j1uum1xtv1zej1zer1xtn1uvk1v1v, operators\n";
  const constraint = bean(
    "org.eclipse.jetty.util.security.Constraint",
    { roles: "operators" },
    "adminSecurityConstraint",
  );
  expect(adminOf(constraint, { "jetty-realm.properties": realm })).toMatchObject({
    users: [{ username: "ops", password: "password", groups: ["operators"] }],
    adminGroups: ["operators"],
  });
});

test.each(["ops: MD5:5f4dcc3b5aa765d61d8327deb882cf99, admin", "ops:"])("the realm line %j is refused", (line) => {
  expect(() => adminOf("", { "jetty-realm.properties": `# users\n${line}` })).toThrow(/jetty-realm.properties:2/);
});

test("the realm is the file that jetty.xml names, and a missing one stops the start", () => {
  const service = bean("org.eclipse.jetty.security.HashLoginService", { config: "web-users.properties" });
  expect(adminOf(service, { "web-users.properties": "ada: tide-table, admin" })?.users).toHaveLength(1);
  expect(() => adminOf(service)).toThrow("web-users.properties");
});

test("a login service that FerryMQ lacks stops the start, instead of leaving the console open", () => {
  expect(() => adminOf(bean("org.eclipse.jetty.security.JDBCLoginService", {}))).toThrow("JDBCLoginService");
});

test("a JAAS login service reads the users and groups beside it", () => {
  const files = { "users.properties": "ada=tide-table", "groups.properties": "admins=ada" };
  expect(adminOf(bean("org.eclipse.jetty.jaas.JAASLoginService", { name: "ActiveMQRealm" }), files)?.users).toEqual([
    { username: "ada", password: "tide-table", groups: ["admins"] },
  ]);
});

test("a console that Jetty served over TLS does not open to the network without it", () => {
  const address = bean("org.apache.activemq.web.WebConsolePort", { host: "0.0.0.0", port: "8162" });
  expect(adminOf(address)).toMatchObject({ host: "0.0.0.0", port: 8162 });
  expect(adminOf(address + bean("org.eclipse.jetty.util.ssl.SslContextFactory$Server", {}))).toMatchObject({
    host: "127.0.0.1",
  });
});

test("a configuration for a support bundle has no secret, wherever it stood", () => {
  const config = configFromObject({
    authentication: { users: [{ username: "ada", password: "hush-1" }] },
    encryption: { password: "hush-2" },
    persistenceAdapter: { database: { url: "postgresql://ferry:hush-3@127.0.0.1/broker" } },
    networkConnectors: [{ uri: "static:(tcp://127.0.0.1:1)", userName: "link", password: "hush-4" }],
  });
  const text = JSON.stringify(withoutSecrets({ ...config, brokerName: "x://u:hush-5@h/?password=hush-6" }));
  expect(text).toContain("ada");
  expect(text).not.toContain("hush");
});
