import type { Beans } from "./beans.ts";
import type { Draft, Element, Sourced } from "./element.ts";
import { readEncryption } from "./encryption.ts";
import { addJaasDomain, type Logins, noteEmptyPassword } from "./jaas.ts";
import { ldapPermissions } from "./ldap.ts";
import { readAclMaps, readUserMaps } from "./security-maps.ts";
import { unlessNegative } from "./unset.ts";

export function readSecurity(broker: Element, beans: Beans): Draft {
  const logins = readLogins(broker, beans);
  const authorization = readAuthorization(broker, beans);
  const ldap = logins?.authentication.ldap as Sourced<Draft> | undefined;
  if (beans.consoleLdapEntry !== undefined && (ldap === undefined || ldap.value.operators === false)) {
    const message = "an LDAPLoginModule for the console alone is not supported; give the broker the same JAAS entry";
    beans.jetty?.importElement.note("blocks", message);
  }
  const encryption = { algorithm: logins?.algorithm, ...readEncryption(beans) };
  const reloading = broker.nested("plugins", "runtimeConfigurationPlugin").at(-1);
  const checkPeriod = reloading?.setting("checkPeriod", unlessNegative) ?? (logins?.watchesFiles ? "5s" : undefined);
  return {
    allowAnonymous: logins?.allowAnonymous,
    // With permissions and no way to log in, ActiveMQ lets nobody in.
    authentication: logins?.authentication ?? (authorization && { required: true }),
    authorization,
    encryption: Object.values(encryption).some(Boolean) ? encryption : undefined,
    reload: checkPeriod && { checkPeriod },
  };
}

function readLogins(broker: Element, beans: Beans): Logins | undefined {
  const fromJaas = (plugin: Element, domains: Readonly<Record<string, string>>): Logins => {
    const logins = { authentication: { required: true } };
    for (const [attribute, name] of Object.entries(domains)) addJaasDomain(logins, plugin, attribute, name, beans);
    return logins;
  };
  const readers: Record<string, (plugin: Element) => Logins> = {
    simpleAuthenticationPlugin: (plugin) => readSimplePlugin(plugin, beans),
    jaasAuthenticationPlugin: (plugin) => fromJaas(plugin, { configuration: "activemq-domain" }),
    jaasCertificateAuthenticationPlugin: (plugin) => fromJaas(plugin, { configuration: "activemq-domain" }),
    jaasDualAuthenticationPlugin(plugin) {
      plugin.note("differs", "a password is also accepted on a TLS listener, from a client that passes its handshake");
      return fromJaas(plugin, { configuration: "activemq-domain", sslConfiguration: "activemq-ssl-domain" });
    },
  };
  // ActiveMQ asks the last plugin first, and the others pass whomever that one has let in.
  const plugins = broker.beansOf("plugins").filter(({ name }) => Object.hasOwn(readers, name));
  const last = plugins.pop();
  for (const plugin of plugins) plugin.judge("differs", "as in ActiveMQ, only the last authentication plugin is asked");
  return last && readers[last.name](last.accept());
}

function readSimplePlugin(plugin: Element, beans: Beans): Logins {
  const listed = plugin
    .nested("users", "authenticationUser")
    .map((user) => user.entry(user.settings("username", "password", "groups")));
  const users = [...listed, ...readUserMaps(plugin, beans)].filter(({ value, where }) => {
    if ((value.password as Sourced | undefined)?.value) return true;
    noteEmptyPassword(plugin, where.place);
    return false;
  });
  return {
    authentication: { required: true, users, ...plugin.settings("anonymousUser", "anonymousGroup") },
    allowAnonymous: plugin.setting("anonymousAccessAllowed"),
  };
}

function readAuthorization(broker: Element, beans: Beans): Draft | undefined {
  const plugins = broker.nested("plugins", "authorizationPlugin");
  if (plugins.length === 0) return undefined;
  if (plugins.length > 1) broker.note("blocks", "it has several authorization plugins; keep one");
  const maps = plugins.flatMap((plugin) => plugin.nested("map", "authorizationMap"));
  const grantsOf = (entry: Element): Draft => {
    entry.skip("groupClass");
    return entry.settings("read", "write", "admin");
  };
  const simpleMaps = plugins.flatMap((plugin) => plugin.nested("map", "simpleAuthorizationMap"));
  const entries = simpleMaps.flatMap((map) => readAclMaps(map, beans));
  let tempDestinations: Draft | undefined;
  for (const map of [...maps, ...simpleMaps]) {
    map.skip("groupClass");
    for (const entry of map.nested("authorizationEntries", "authorizationEntry")) {
      if (entry.attributes.has("tempQueue") || entry.attributes.has("tempTopic")) {
        entry.judge("skipped", "as in ActiveMQ, only tempDestinationAuthorizationEntry governs temporary destinations");
      } else {
        entries.push(entry.entry({ ...entry.settings("queue", "topic"), ...grantsOf(entry) }));
      }
    }
    for (const entry of map.beansOf("defaultEntry").filter(({ name }) => name === "authorizationEntry")) {
      entry.accept().skip("queue", "topic");
      entries.push(entry.entry({ queue: ">", ...grantsOf(entry) }), entry.entry({ topic: ">", ...grantsOf(entry) }));
    }
    for (const entry of map.nested("tempDestinationAuthorizationEntry")) {
      entry.skip("queue", "topic", "tempQueue", "tempTopic");
      tempDestinations = grantsOf(entry);
    }
  }
  const inDirectory = plugins.flatMap((plugin) => plugin.nested("map", "cachedLDAPAuthorizationMap")).at(0);
  return { entries, tempDestinations, ldap: inDirectory?.entry(ldapPermissions(inDirectory)) };
}
