import { activeMqXml } from "../support/activemq.ts";

const PASSWORD = "tide-table";

export type Outcome = "allowed" | "denied" | "bad-login";
/** Besides a login: consuming from, or sending to, a destination such as `queue://shop.orders`. */
export type Action = "login" | "read" | "write";
/** The user is a name, `name:password`, or `-` for no credentials. */
export type Row = [user: string, action: Action, destination: string, outcome: Outcome];

const PLUGINS = `<plugins>
  <simpleAuthenticationPlugin anonymousAccessAllowed="true"><users>
    <authenticationUser username="reader" password="${PASSWORD}" groups="readers,clients"/>
    <authenticationUser username="writer" password="${PASSWORD}" groups="writers,clients"/>
    <authenticationUser username="creator" password="${PASSWORD}" groups="readers,writers,creators,clients"/>
    <authenticationUser username="stranger" password="${PASSWORD}" groups="clients"/>
  </users></simpleAuthenticationPlugin>
  <authorizationPlugin><map><authorizationMap>
    <authorizationEntries>
      <authorizationEntry queue="shop.>" read="readers" write="writers" admin="creators"/>
      <authorizationEntry topic="shop.>" read="readers" write="writers" admin="creators"/>
      <authorizationEntry queue="shop.*.returns" write="readers"/>
      <authorizationEntry queue="public" read="*" write="anonymous"/>
      <authorizationEntry queue="partly.open" read="readers"/>
      <authorizationEntry queue="partly.closed" read="creators"/>
      <authorizationEntry topic="ActiveMQ.Advisory.>" admin="*"/>
      <authorizationEntry topic="ActiveMQ.Advisory.TempQueue" read="*"/>
      <authorizationEntry topic="ActiveMQ.Advisory.TempTopic" read="*"/>
      <authorizationEntry topic="ActiveMQ.Advisory.Connection" read="creators"/>
    </authorizationEntries>
    <tempDestinationAuthorizationEntry>
      <tempDestinationAuthorizationEntry read="readers" write="readers" admin="readers"/>
    </tempDestinationAuthorizationEntry>
  </authorizationMap></map></authorizationPlugin>
</plugins>`;

const DESTINATIONS = `<destinations>
  <queue physicalName="shop.orders"/><queue physicalName="shop.eu.returns"/><topic physicalName="shop.news"/>
  <queue physicalName="public"/><queue physicalName="partly.open"/><queue physicalName="partly.closed"/>
  <queue physicalName="vault"/>
</destinations>`;

/** One file for both brokers. */
export function securedXml(ports: Record<string, number>): string {
  return activeMqXml(ports, { elements: DESTINATIONS + PLUGINS });
}

export function credentialsOf(user: string): { name?: string; password?: string } {
  const [name, password = PASSWORD] = user.split(":");
  return user === "-" ? {} : { name, password };
}

/** What every protocol can ask. `fresh` makes the names of destinations that must not exist yet. */
export function commonRows(fresh: string, broker = "FerryMQ"): Row[] {
  const byKind = ["queue://shop.orders", "topic://shop.news"].flatMap((existing): Row[] => {
    const missing = `${existing}.${fresh}`;
    // ActiveMQ asks for `admin` from whoever first uses a topic, as both brokers do for a queue.
    const firstUse = existing.startsWith("topic:") && broker === "FerryMQ" ? "allowed" : "denied";
    return [
      ["reader", "read", existing, "allowed"],
      ["reader", "write", existing, "denied"],
      ["writer", "read", existing, "denied"],
      ["writer", "write", existing, "allowed"],
      ["stranger", "read", existing, "denied"],
      ["stranger", "write", existing, "denied"],
      ["-", "read", existing, "denied"],
      ["-", "write", existing, "denied"],
      ["writer", "write", missing, firstUse],
      ["reader", "read", `${missing}1`, firstUse],
      ["creator", "write", missing, "allowed"],
      ["writer", "write", missing, "allowed"],
      ["creator", "read", `${missing}2`, "allowed"],
    ];
  });
  return [
    ["reader", "login", "-", "allowed"],
    ["-", "login", "-", "allowed"],
    ["reader:wrong", "login", "-", "bad-login"],
    [`nobody-${fresh}`, "login", "-", "bad-login"],
    ...byKind,
    ["reader", "write", "queue://shop.eu.returns", "allowed"],
    ["reader", "read", "queue://shop.eu.returns", "allowed"],
    ["creator", "read", "queue://vault", "denied"],
    ["creator", "write", "queue://vault", "denied"],
    ["stranger", "read", "queue://public", "allowed"],
    ["-", "write", "queue://public", "allowed"],
    ["stranger", "write", "queue://public", "denied"],
    ["creator", "read", "queue://shop.>", "allowed"],
    ["creator", "read", "topic://shop.*", "allowed"],
    ["creator", "read", "topic://>", "denied"],
    ["stranger", "read", "topic://shop.>", "denied"],
    ["creator", "read", "topic://ActiveMQ.Advisory.Connection", "allowed"],
    ["reader", "read", "topic://ActiveMQ.Advisory.Connection", "denied"],
  ];
}

/** What only STOMP and OpenWire can spell: lists and temporary destinations, with more kinds of wildcard. */
export const JMS_ROWS: Row[] = [
  ["writer", "write", "queue://shop.orders,topic://shop.news", "allowed"],
  ["writer", "write", "queue://shop.orders,queue://vault", "denied"],
  ["reader", "read", "queue://shop.orders,queue://vault", "denied"],
  ["reader", "read", "queue://shop.orders,queue://shop.eu.returns", "allowed"],
  ["reader", "read", "temp-queue://mine", "allowed"],
  ["writer", "read", "temp-queue://mine", "denied"],
  ["reader", "write", "temp-topic://mine", "allowed"],
  ["writer", "write", "temp-topic://mine", "denied"],
  ["reader", "read", "queue://partly.*", "allowed"],
  ["reader", "read", "queue://*.open", "allowed"],
  ["stranger", "read", "queue://partly.*", "denied"],
  ["reader", "read", "queue://partly.>", "denied"],
  ["reader", "read", "queue://shop.>", "allowed"],
  ["creator", "read", "topic://ActiveMQ.Advisory.>", "denied"],
];

export type Probe = (user: string, action: Action, destination: string) => Promise<Outcome>;

/** The rows as they came out. They run in order, since some make destinations. */
export async function run(rows: Row[], probe: Probe): Promise<string[]> {
  const results: Row[] = [];
  for (const [user, action, destination] of rows) {
    results.push([user, action, destination, await probe(user, action, destination)]);
  }
  return spell(results);
}

export function spell(rows: Row[]): string[] {
  return rows.map((row) => row.join(" "));
}
