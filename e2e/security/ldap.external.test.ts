import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { writeFiles } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { expectSoon } from "../../test-support/waiting.ts";
import { ActiveMqProcess, activeMqXml } from "../support/activemq.ts";
import { ADMIN, adminClient, OPERATORS, request } from "../support/admin.ts";
import { BrokerProcess, startBroker } from "../support/broker.ts";
import { activeMqClientJars } from "../support/java.ts";
import { Program, requireProgram } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";
import { CLIENTS, LISTENERS, logIn, onEveryProtocol } from "./clients.ts";
import { type Row, run, spell } from "./permission-table.ts";
import { stompProbe } from "./probes.ts";
import { secretKey, signToken } from "./servers.ts";
import { type Entries, ROOT, Slapd, SUFFIX } from "./slapd.ts";

const PASSWORD = "tide-table";
const ODD_NAME = "jörg (b*), $& {dn}";
const full = (name: string) => `${name},${SUFFIX}`;
const person = (uid: string) => ({
  objectClass: ["person", "inetOrgPerson"],
  uid,
  cn: uid,
  sn: uid,
  userPassword: PASSWORD,
});
const group = (cn: string, ...members: string[]) => ({ objectClass: "groupOfNames", cn, member: members.map(full) });
const units = (...names: string[]): Entries =>
  Object.fromEntries(names.map((name) => [name, { objectClass: "organizationalUnit", ou: /=(\w+)/.exec(name)[1] }]));

/** The entries that give these members each permission on a pattern. */
function permissions(unit: string, pattern: string, members: Record<string, string[]>): Entries {
  const parent = `cn=${pattern},ou=${unit},ou=mq`;
  const children = Object.entries(members).map(([cn, names]) => [`cn=${cn},${parent}`, group(cn, ...names)]);
  return { [parent]: { objectClass: "applicationProcess", cn: pattern }, ...Object.fromEntries(children) };
}

const [ANN, BOB, CAT] = ["ann", "bob", "cat"].map((uid) => `uid=${uid},ou=people`);
const [WRITERS, READERS, STAFF] = ["writers", "readers", "staff"].map((cn) => `cn=${cn},ou=groups`);
const ODD = `uid=${ODD_NAME.replace(",", "\\,")},ou=people`;
const EVERYONE = [WRITERS, READERS, CAT];

const ENTRIES: Entries = {
  ...units(
    "ou=people",
    "ou=guests,ou=people",
    "ou=groups",
    "ou=mq",
    "ou=Queue,ou=mq",
    "ou=Topic,ou=mq",
    "ou=Temp,ou=mq",
  ),
  ...{ [ANN]: person("ann"), [BOB]: person("bob"), [CAT]: person("cat"), [ODD]: person(ODD_NAME) },
  ...{ "uid=twin,ou=people": person("twin"), "uid=twin,ou=guests,ou=people": person("twin") },
  [WRITERS]: group("writers", ANN, ODD),
  [READERS]: group("readers", BOB, STAFF),
  [STAFF]: group("staff", WRITERS, READERS),
  "cn=viewers,ou=groups": { objectClass: "posixGroup", cn: "viewers", gidNumber: "100", memberUid: "bob" },
  ...permissions("Queue", "shop.$", { Read: [READERS], Write: [WRITERS], Admin: [WRITERS] }),
  ...permissions("Queue", "cats", { Read: [CAT], Write: [CAT], Admin: [CAT] }),
  ...permissions("Topic", "ActiveMQ.Advisory.$", { Read: EVERYONE, Write: EVERYONE, Admin: EVERYONE }),
  ...Object.fromEntries(["Read", "Write", "Admin"].map((cn) => [`cn=${cn},ou=Temp,ou=mq`, group(cn, READERS)])),
};

let slapd: Slapd;
let java: Program;

/** What ActiveMQ's own client is told. */
function javaProbe(port: number) {
  return async (user: string, action: string, destination: string) => {
    const [name, password = PASSWORD] = user.split(":");
    java.child.stdin.write(`tcp://127.0.0.1:${port} ${name} ${password} ${action} ${destination}\n`);
    return (await java.lines.next()) as never;
  };
}

beforeAll(async () => {
  const args = ["-XX:TieredStopAtLevel=1", "-cp", activeMqClientJars().join(path.delimiter)];
  java = new Program(requireProgram("java", "default-jdk-headless"), [
    ...args,
    path.join(import.meta.dirname, "Probe.java"),
  ]);
  slapd = await Slapd.start(ENTRIES);
});

describe("from YAML", () => {
  let broker: BrokerProcess;
  const jwt = { issuer: "ours", audience: "mq", secret: "0123456789abcdef".repeat(2), groups: "writers" };
  const queueOf = (name: string) => ({ queue: name, write: name, admin: name });
  const configWith = (keys: object = {}, authorization: object = {}) => ({
    transportConnectors: LISTENERS,
    admin: {},
    authentication: {
      jwt,
      ldap: { url: slapd.url(), userBase: full("ou=people"), groupBase: full("ou=groups"), cacheTime: 0, ...keys },
    },
    authorization: {
      entries: [
        ...["writers", "readers", "staff"].map(queueOf),
        { queue: "probe,own.{user}", write: "*", admin: "*" },
        { topic: "ActiveMQ.Advisory.>", read: "*" },
      ],
      ...authorization,
    },
  });

  /** Each group may send to the queue of its name. */
  async function groupsOf(user: string): Promise<string[]> {
    const probe = stompProbe(broker.ports.stomp);
    const names = ["writers", "readers", "staff"];
    const outcomes = await Promise.all(names.map((name) => probe(user, "write", `queue://${name}`)));
    return names.filter((_, index) => outcomes[index] === "allowed");
  }

  beforeAll(async () => {
    broker = await startBroker({ config: configWith() });
  });

  test("a user of the directory logs in on every protocol, with its groups", async () => {
    expect(await onEveryProtocol(broker, () => "ann", PASSWORD)).toBe("in");
    expect(await onEveryProtocol(broker, () => "cat", "guessed")).toBe("wrong");
    expect(await onEveryProtocol(broker, (protocol) => `no-${protocol}`, PASSWORD)).toBe("wrong");
    expect([await groupsOf("ann"), await groupsOf("bob"), await groupsOf(ODD_NAME)]).toEqual([
      ["writers"],
      ["readers"],
      ["writers"],
    ]);
  });

  test("the Java client logs in from the directory, or with a token", async () => {
    const token = signToken(secretKey(jwt.secret), { iss: "ours", sub: "d7" });
    const rows: Row[] = [
      ["ann", "write", "queue://writers", "allowed"],
      ["ann:guessed", "login", "-", "bad-login"],
      [`any:${token}`, "write", "queue://own.d7", "allowed"],
      [`any:${token}A`, "login", "-", "bad-login"],
    ];
    expect(await run(rows, javaProbe(broker.ports.openwire))).toEqual(spell(rows));
  });

  test.each([
    ["bob", ""],
    ["b*", PASSWORD],
    ["*", PASSWORD],
    ["bob)(objectClass=*", PASSWORD],
    ["\\62ob", PASSWORD],
    ["twin", PASSWORD],
    ["x".repeat(60_000), PASSWORD],
  ])("case %#: an empty password, a filter for a name or a name of two entries is no login", async (user, password) => {
    expect(await logIn(broker, user, password)).toBe("wrong");
  });

  test("however a name is spelt, it is one user", async () => {
    await (await CLIENTS.mqtt5(broker, " ANN ", PASSWORD)).send("own.ann", "mine");
  });

  test("an operator logs in from the directory", async () => {
    const session = (user: string) => adminClient(broker, { user, password: PASSWORD }).call("getSession", {});
    expect(await session("bob")).toMatchObject({ user: "bob", role: "viewer" });
    await expect(session("ann")).rejects.toMatchObject({ status: 403 });
  });

  test("a ban keeps a user of the directory out, however it spells its name", async () => {
    await broker.reload({ ...configWith(), admin: OPERATORS });
    const api = adminClient(broker, ADMIN);
    await api.call("ban", { kind: "user", value: "ann", durationMs: 3_600_000 });
    expect(await logIn(broker, "ANN", PASSWORD)).toBe("forbidden");
    expect(await javaProbe(broker.ports.openwire)("ann", "login", "-")).toBe("bad-login");
    await api.call("unban", { kind: "user", value: "ann" });
  });

  test("groups may be nested, in a ring too, or come from the user's entry", async () => {
    await broker.reload(configWith({ nestedGroupFilter: "(member={dn})" }));
    expect(await groupsOf("ann")).toEqual(["writers", "readers", "staff"]);
    await broker.reload(configWith({ groupBase: undefined, userGroupsAttribute: "memberOf", ...ROOT }));
    expect(await groupsOf("ann")).toEqual(["writers"]);
  });

  test.each(["ldaps", "ldap"] as const)("TLS on %s:// needs a certificate that is trusted", async (scheme) => {
    const keys = { url: slapd.url(scheme), startTls: true };
    await broker.reload(configWith(keys));
    expect(await logIn(broker, "ann", PASSWORD)).toBe("unavailable");
    await broker.reload(configWith({ ...keys, trustStore: slapd.authority.certFile }));
    expect([await logIn(broker, "ann", PASSWORD), await logIn(broker, "ann", "guessed")]).toEqual(["in", "wrong"]);
    // The connection in the pool is gone now, and its successor must be secured afresh.
    await slapd.stop();
    await slapd.start();
    expect(await logIn(broker, "ann", PASSWORD)).toBe("in");
  });

  test("a second server stands in for the first, and a wrong bindPassword is not the client's fault", async () => {
    await broker.reload(configWith({ url: [`ldap://127.0.0.1:${await reservePort()}`, slapd.url()] }));
    expect(await logIn(broker, "ann", PASSWORD)).toBe("in");
    await broker.reload(configWith({ ...ROOT, bindPassword: "stale-secret" }));
    expect(await logIn(broker, "ann", PASSWORD)).toBe("unavailable");
    await broker.waitForLog("it refuses the bindDn");
    expect(JSON.stringify(broker.log)).not.toMatch(/stale-secret|tide-table/);
  });

  test("while the directory is frozen or down, clients are told unavailable and connected ones go on", async () => {
    await broker.reload(configWith());
    const connected = await CLIENTS.stomp(broker, "ann", PASSWORD);
    await broker.reload(configWith({ timeout: "300ms" }));
    slapd.signal("SIGSTOP");
    expect(await onEveryProtocol(broker, () => "ann", PASSWORD)).toBe("unavailable");
    slapd.signal("SIGCONT");

    await slapd.stop();
    expect(await onEveryProtocol(broker, () => "ann", PASSWORD)).toBe("unavailable");
    expect(await javaProbe(broker.ports.openwire)("ann", "login", "-")).toBe("unavailable");
    await connected.send("writers", "meanwhile");

    const refusals = () =>
      broker.log.filter(({ event, protocol }) => event === "login-refused" && protocol === "openwire");
    const earlier = refusals().length;
    java.child.stdin.write(`failover:(tcp://127.0.0.1:${broker.ports.openwire}) ann ${PASSWORD} login -\n`);
    await expectSoon(() => refusals().length).toBeGreaterThan(earlier);
    await slapd.start();
    expect(await java.lines.next()).toBe("allowed");
    await expectSoon(() => logIn(broker, "ann", PASSWORD)).toBe("in");
  });

  test("permissions in the directory follow its changes, and outlast its absence", async () => {
    const ldap = { url: slapd.url(), queueBase: full("ou=Queue,ou=mq"), refreshPeriod: "100ms" };
    const broken = configWith({}, { ldap: { ...ldap, url: `ldap://127.0.0.1:${await reservePort()}` } });
    await expect(broker.reload(broken)).rejects.toThrow("Cannot read the permissions in LDAP");
    await broker.reload(configWith({}, { ldap }));
    const probe = stompProbe(broker.ports.stomp);
    expect(await probe("bob", "read", "queue://late")).toBe("denied");

    await slapd.add(permissions("Queue", "late", { Admin: [READERS], Read: [READERS] }));
    await expectSoon(() => probe("bob", "read", "queue://late")).toBe("allowed");
    const bob = await connectStomp(broker.ports.stomp, { login: "bob", passcode: PASSWORD });
    await bob.subscribe("/queue/late");
    await slapd.delete("cn=Read,cn=late,ou=Queue,ou=mq");
    expect(await bob.closed).toMatchObject({ reason: "not-authorized" });

    const ann = await CLIENTS.stomp(broker, "ann", PASSWORD);
    await slapd.stop();
    await broker.waitForLog("The last ones hold");
    await ann.send("shop.orders", "meanwhile");

    const late = new BrokerProcess({ config: configWith({}, { ldap }) });
    await late.launch();
    await late.waitForLog("Nobody is served until then");
    await expectSoon(async () => (await request(late.ports.admin, "/health/ready")).status).toBe(503);
    await slapd.start();
    await late.waitForLog("FerryMQ is ready");
    await Promise.all([late.stop(), broker.stop()]);
  });
});

describe("with the same activemq.xml and login.config", () => {
  const ports: Record<string, Record<string, number>> = {};
  const ROWS: Row[] = [
    ["ann", "write", "queue://shop.orders", "allowed"],
    ["ann", "read", "queue://shop.orders", "allowed"],
    ["bob", "read", "queue://shop.orders", "allowed"],
    ["bob", "write", "queue://shop.orders", "denied"],
    ["bob", "read", "queue://shop.new", "denied"],
    ["cat", "write", "queue://cats", "allowed"],
    ["cat", "read", "queue://shop.orders", "denied"],
    ["ann", "read", "queue://cats", "denied"],
    ["ann", "write", "topic://news", "denied"],
    ["ann:guessed", "login", "-", "bad-login"],
    ["a*", "login", "-", "bad-login"],
  ];

  beforeAll(async () => {
    const ownPorts = { openwire: await reservePort(), stomp: await reservePort() };
    const bases = ["Queue", "Topic", "Temp"].map(
      (unit) => `${unit.toLowerCase()}SearchBase="${full(`ou=${unit},ou=mq`)}"`,
    );
    const elements = `<plugins>
      <jaasAuthenticationPlugin configuration="directory"/>
      <authorizationPlugin><map>
        <cachedLDAPAuthorizationMap connectionURL="${slapd.url()}" connectionUsername="${ROOT.bindDn}"
          connectionPassword="${ROOT.bindPassword}" ${bases.join(" ")} refreshInterval="300000" legacyGroupMapping="false"/>
      </map></authorizationPlugin>
    </plugins>`;
    const activeMq = new ActiveMqProcess(ownPorts, activeMqXml(ownPorts, { elements }));
    writeFiles(path.dirname(activeMq.configFile), {
      "login.config": `directory { org.apache.activemq.jaas.LDAPLoginModule required
        initialContextFactory=com.sun.jndi.ldap.LdapCtxFactory connectionURL="${slapd.url()}/${SUFFIX}"
        connectionUsername="${ROOT.bindDn}" connectionPassword="${ROOT.bindPassword}" connectionProtocol=s
        authentication=simple userBase="ou=people" userSearchMatching="(uid={0})" userSearchSubtree=false
        roleBase="ou=groups" roleName=cn roleSearchMatching="(member={0})" roleSearchSubtree=false
        expandRoles=true expandRolesMatching="(member={0})"; };`,
    });
    await activeMq.start();
    ports.ActiveMQ = ownPorts;
    ports.FerryMQ = (await startBroker({ configFile: activeMq.configFile })).ports;
  });

  test.each(["ActiveMQ", "FerryMQ"])("%s allows and denies what the table says", async (broker) => {
    const withTemporary: Row[] = [
      ...ROWS,
      ["bob", "write", "temp-queue://x", "allowed"],
      ["cat", "write", "temp-queue://x", "denied"],
    ];
    expect(await run(withTemporary, javaProbe(ports[broker].openwire))).toEqual(spell(withTemporary));
    expect(await run(ROWS, stompProbe(ports[broker].stomp))).toEqual(spell(ROWS));
  });
});
