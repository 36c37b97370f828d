import { expect, test } from "vitest";
import { configFromObject, withoutSecrets } from "../src/index.ts";
import { findingsOf, load } from "./folder.ts";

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

test.each(["ops:", 'ops: x, "admin"'])("the realm line %j is refused", (line) => {
  expect(() => adminOf("", { "jetty-realm.properties": `# users\n${line}` })).toThrow(/jetty-realm.properties:2/);
});

test("an operator with a weak hash cannot log in, and the others can", () => {
  const realm = "ops: MD5:5f4dcc3b5aa765d61d8327deb882cf99, admin\nada: tide-table, admin";
  expect(adminOf("", { "jetty-realm.properties": realm })).toMatchObject({
    users: [{ username: "ada" }],
    warnings: [expect.stringMatching(/cannot log in: ops\./)],
  });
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

test("a JAAS login service takes its users from its entry in login.config, and from nowhere else", () => {
  const service = bean("org.eclipse.jetty.jaas.JAASLoginService", { loginModuleName: "web" });
  const files = { "users.properties": "admin=admin", "groups.properties": "", user: "ada=tide-table", group: "" };
  const under = (module: string) => ({
    ...files,
    "login.config": `web { org.apache.activemq.jaas.${module} required; };`,
  });
  expect(adminOf(service, under("PropertiesLoginModule"))?.users).toMatchObject([{ username: "ada" }]);
  expect(() => adminOf(service, under("LDAPLoginModule"))).toThrow("LDAPLoginModule for the console");
  expect(adminOf(service, under("GuestLoginModule"))).toMatchObject({ loginRequired: true, users: [] });
});

const constraint = (id: string, roles: string) => bean("org.eclipse.jetty.util.security.Constraint", { roles }, id);
const CONSTRAINTS = constraint("securityConstraint", "user,admin") + constraint("adminSecurityConstraint", "admin");

test("a realm's user does not become an admin because admins may look too", () => {
  expect(adminOf(CONSTRAINTS, { "jetty-realm.properties": "vic: look-out, user" })?.users[0].groups).toEqual(["user"]);
});

test("where every page of the console needs an admin, there are no viewers", () => {
  const mapping = `<bean><property name="constraint" ref="adminSecurityConstraint"/>
    <property name="pathSpec" value="/admin/*"/></bean>`;
  expect(adminOf(CONSTRAINTS + mapping)).toMatchObject({ adminGroups: ["admin"], viewerGroups: [] });
});

test.each([{}, { "jetty.xml": "<beans/>" }, { "jetty.xml": '<Configure id="Server"/>' }])(
  "a console setup that is not understood asks for a login, and says so: %j",
  (jetty) => {
    const files = { "activemq.xml": BROKER, ...jetty };
    expect(load(files).admin).toMatchObject({ loginRequired: true, users: [] });
    expect(findingsOf(files)).toContainEqual(expect.stringMatching(/^differs <import>: .* no users for the console/));
  },
);

test("a console that Jetty opened only to some addresses does not open to all", () => {
  const address = bean("org.apache.activemq.web.WebConsolePort", { host: "0.0.0.0" });
  const including = (addresses: string) => address + bean("Call", { targetMethod: "include", arguments: addresses });
  expect(adminOf(including("10.0.0.0/8"))?.host).toBe("127.0.0.1");
  expect(adminOf(including("0.0.0.0/0"))?.host).toBe("0.0.0.0");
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

test("a support bundle has the first thousand items of a list, and counts the rest", () => {
  const users = Array.from({ length: 1500 }, (_, index) => ({ username: `d${index}`, password: "x" }));
  const { authentication } = withoutSecrets(configFromObject({ authentication: { users } }));
  expect(authentication.users.slice(999)).toMatchObject([{ username: "d999" }, "and 500 more"]);
});
