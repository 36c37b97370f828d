import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { withoutSecrets } from "../src/index.ts";
import { errorOf, findingsOf, load, xml } from "./folder.ts";

const yaml = (config: object, files = {}) => ({ "broker.yaml": JSON.stringify(config), ...files });
const JWT = { issuer: "https://id.example.com", audience: "mq" };
const LDAP = { url: "ldaps://ldap.example.com", userBase: "dc=example" };
const pems = generateKeyPairSync("ed25519", {
  publicKeyEncoding: { type: "spki", format: "pem" },
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
});

test.each([
  [{ jwt: { issuer: JWT.issuer } }, "jwt.audience"],
  [{ jwt: { ...JWT, issuer: "ours" } }, "is no URL, so its keys cannot be found"],
  [{ jwt: { ...JWT, secret: "short" } }, "at least 32 characters"],
  [{ jwt: { ...JWT, secret: "s".repeat(32), jwksUrl: JWT.issuer } }, "cannot be used together with jwksUrl"],
  [{ jwt: { ...JWT, algorithms: "RS256, none" } }, "expected some of RS256"],
  [{ jwt: { ...JWT, algorithms: "HS256" } }, "expected some of RS256"],
  [{ jwt: { ...JWT, publicKey: "missing.pem" } }, "cannot read missing.pem"],
  [{ jwt: { ...JWT, publicKey: pems.privateKey } }, "holds a private key"],
  [{ jwt: { ...JWT, publicKey: pems.publicKey.replace(/\n\w{4}/, "\n") } }, "cut short or damaged"],
  [{ ldap: { ...LDAP, url: "ldap.example.com" } }, "expected URLs such as ldaps://"],
  [{ ldap: { ...LDAP, userFilter: "(uid={0})" } }, "expected a filter with {user}"],
  [{ ldap: { ...LDAP, userFilter: "(objectClass=person)" } }, "expected a filter with {user}"],
  [{ ldap: { ...LDAP, userFilter: "(&(uid={user})" } }, "brackets do not pair up"],
  [{ ldap: { ...LDAP, bindDn: "cn=broker" } }, "needs a bindPassword"],
  [{ http: { url: "api.example.com/login" } }, "expected a URL that starts with"],
  [{ http: { url: JWT.issuer, timeout: 0 } }, "expected more than 0"],
])("case %#: a source that is set up wrongly is refused with its cause", (authentication, message) => {
  expect(errorOf(yaml({ authentication }))).toContain(message);
});

test.each([
  [{ groups: "devices" }, "expected at least one of messagesPerSecond"],
  [{ addresses: "10.0.0.0/33", connectsPerSecond: 1 }, "expected IP addresses, or subnets"],
  [{ messagesPerSecond: -1 }, "expected a number from 0 up"],
])("the rate limit %j is refused", (limit, message) => {
  expect(errorOf(yaml({ rateLimits: [limit] }))).toContain(message);
});

test("a public key is read from a file as an editor saves it, and no source's secret is shown", () => {
  const authentication = {
    jwt: { ...JWT, publicKey: "key.pem" },
    ldap: { ...LDAP, bindDn: "cn=broker", bindPassword: "hidden-1" },
    http: { url: "https://hidden-3@api.example.com/login?code=hidden-4&api_key=hidden-5", bearerToken: "hidden-2" },
  };
  const config = load(yaml({ authentication }, { "key.pem": `\uFEFF${pems.publicKey.replaceAll("\n", "\r\n")}` }));
  expect(config.authentication.jwt?.publicKey).toBe(pems.publicKey);
  expect(JSON.stringify(withoutSecrets(config))).not.toContain("hidden-");
});

const MODULE = `org.apache.activemq.jaas.LDAPLoginModule required
  connectionURL="ldap://a:636/dc=example%20inc ldap://b:636/dc=example%20inc" connectionProtocol=ssl
  connectionUsername="cn=broker" connectionPassword=tide authentication=simple
  userBase="ou=people" userSearchMatching="(&(uid={0})(o=O''Neil))" userSearchSubtree=true userRoleName=memberOf
  roleBase="ou=groups" roleName=cn roleSearchMatching="(|(member={0})(memberUid={1}))"`;

function jaas(module: string, beans = "", files = {}) {
  const plugins = '<plugins><jaasAuthenticationPlugin configuration="a"/></plugins>';
  return { ...xml(plugins, "", beans), "login.config": `a { ${module}; };`, ...files };
}

test("LDAPLoginModule's options become those of the YAML", () => {
  expect(load(jaas(`org.apache.activemq.jaas.AuditLoginModule optional; ${MODULE}`)).authentication.ldap).toMatchObject(
    {
      url: ["ldaps://a:636", "ldaps://b:636"],
      ...{ bindDn: "cn=broker", bindPassword: "tide", userGroupsAttribute: "memberOf" },
      ...{ userBase: "ou=people,dc=example inc", userFilter: "(&(uid={user})(o=O'Neil))", userSubtree: true },
      ...{
        groupBase: "ou=groups,dc=example inc",
        groupFilter: "(|(member={dn})(memberUid={user}))",
        groupSubtree: false,
      },
    },
  );
  expect(errorOf(jaas(MODULE.replace("=simple", "=GSSAPI")))).toContain("gssapi binds are not supported");
  expect(findingsOf(jaas(`${MODULE} referral=follow`)).join()).toMatch(/unsupported .* the option referral/);
});

test("LDAP's admins get the console only if Jetty asked the same directory", () => {
  const withJetty = (service: string) => {
    const files = { "jetty.xml": `<beans>${service}</beans>`, "jetty-realm.properties": "ops: tide, admin" };
    return load(jaas(MODULE, '<import resource="jetty.xml"/>', files)).authentication.ldap?.operators;
  };
  expect(withJetty("")).toBe(false);
  const service =
    '<bean class="org.eclipse.jetty.jaas.JAASLoginService"><property name="loginModuleName" value="a"/></bean>';
  expect(withJetty(service)).toBe(true);
});

test("cachedLDAPAuthorizationMap has ActiveMQ's defaults", () => {
  const mapWith = (attributes: string) => {
    const map = `<cachedLDAPAuthorizationMap connectionPassword="secret" ${attributes}/>`;
    return load(xml(`<plugins><authorizationPlugin><map>${map}</map></authorizationPlugin></plugins>`)).authorization
      ?.ldap;
  };
  expect(mapWith("")).toMatchObject({
    ...{
      url: ["ldap://localhost:1024"],
      bindDn: "uid=admin,ou=system",
      legacyGroupMapping: true,
      refreshPeriod: 30_000,
    },
    queueBase: "ou=Queue,ou=Destination,ou=ActiveMQ,ou=system",
  });
  expect(mapWith('refreshInterval="5000"')?.refreshPeriod).toBe(5000);
  expect(mapWith('refreshInterval="5000" refreshDisabled="true"')?.refreshPeriod).toBe(0);
});
