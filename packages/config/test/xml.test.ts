// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the configuration's own placeholders

import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { MIB } from "../../../test-support/samples.ts";
import { convertToYaml, foreignStoreProblem, loadConfig } from "../src/index.ts";
import { errorOf, findingsOf, load, writeFolder, xml } from "./folder.ts";

const policies = (entries: string) =>
  `<destinationPolicy><policyMap><policyEntries>${entries}</policyEntries></policyMap></destinationPolicy>`;
const connector = (uri: string) => `<transportConnectors><transportConnector uri="${uri}"/></transportConnectors>`;

const FULL = `<?xml version="1.0" encoding="UTF-8"?>
<beans xmlns="http://www.springframework.org/schema/beans">
<bean class="org.springframework.beans.factory.config.PropertyPlaceholderConfigurer">
  <property name="locations"><list><value>file:\${activemq.conf}/credentials.properties</value></list></property>
</bean>
<broker xmlns="http://activemq.apache.org/schema/core" brokerName="Fähre" dataDirectory="/srv/mq" start="false"
    advisorySupport="false" schedulePeriodForDestinationPurge="5000" offlineDurableSubscriberTimeout="-1">
  ${policies(`
    <policyEntry queue="größe.>,注文.*" memoryLimit="1 MB" gcInactiveDestinations="true" inactiveTimoutBeforeGC="7">
      <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>
      <deadLetterStrategy><individualDeadLetterStrategy queuePrefix="DLQ." processExpired="false"/></deadLetterStrategy>
      <slowConsumerStrategy><abortSlowAckConsumerStrategy maxTimeSinceLastAck="9"/></slowConsumerStrategy>
    </policyEntry>
    <policyEntry topic=">">
      <dispatchPolicy><strictOrderDispatchPolicy/></dispatchPolicy>
      <pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="10"/></pendingMessageLimitStrategy>
      <subscriptionRecoveryPolicy><lastImageSubscriptionRecoveryPolicy/></subscriptionRecoveryPolicy>
    </policyEntry>`)}
  <destinations><queue physicalName="a,b"/><topic physicalName="c"/></destinations>
  <destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
    <virtualTopic name="events.>" prefix="Q.*." selectorAware="true"/>
    <compositeQueue name="in" forwardOnly="false"><forwardTo>
      <topic physicalName="copy"/><filteredDestination queue="big" selector="size &gt; 9"/>
    </forwardTo></compositeQueue>
  </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>
  <persistenceAdapter><kahaDB directory="/srv/mq/kahadb" journalMaxFileLength="16mb"/></persistenceAdapter>
  <plugins>
    <simpleAuthenticationPlugin anonymousAccessAllowed="true"><users>
      <authenticationUser username="\${app.user}" password="\${app.password}" groups="staff, ops"/>
    </users></simpleAuthenticationPlugin>
    <authorizationPlugin><map><authorizationMap>
      <authorizationEntries><authorizationEntry queue="größe.>" read="staff" write="*"/></authorizationEntries>
      <tempDestinationAuthorizationEntry><tempDestinationAuthorizationEntry read="ops"/></tempDestinationAuthorizationEntry>
    </authorizationMap></map></authorizationPlugin>
    <runtimeConfigurationPlugin checkPeriod="1000"/>
  </plugins>
  <systemUsage><systemUsage sendFailIfNoSpace="true">
    <memoryUsage><memoryUsage limit="20 mb"/></memoryUsage><storeUsage><storeUsage limit="1 g"/></storeUsage>
  </systemUsage></systemUsage>
  ${connector("stomp+nio://127.0.0.1:61613?maximumConnections=9&amp;keepAlive=true&amp;trace=true")}
</broker>
</beans>
`;
const CREDENTIALS = "app.user=jörg\napp.password=0123\n";
const full = (text = FULL, credentials = CREDENTIALS) => ({
  "activemq.xml": text,
  "credentials.properties": credentials,
});

test("each section is read into the model that YAML has", () => {
  const queuePolicy = {
    memoryLimit: MIB,
    vmQueueCursor: true,
    inactiveTimeoutBeforeGC: 7,
    deadLetterStrategy: { strategy: "individual", queuePrefix: "DLQ.", processExpired: false },
    slowConsumerStrategy: { maxSlowDuration: 9, whenNotAcknowledging: true },
  };
  expect(load(full())).toMatchObject({
    brokerName: "Fähre",
    advisorySupport: false,
    allowAnonymous: true,
    schedulePeriodForDestinationPurge: 5000,
    offlineDurableSubscriberTimeout: 0,
    destinationPolicy: [
      { queue: [{ name: "größe.>" }], ...queuePolicy },
      { queue: [{ name: "注文.*" }], ...queuePolicy },
      { topic: [{ name: ">" }], pendingMessageLimit: 10, recoveredMessageCount: 1 },
    ],
    destinations: [{ queue: { name: "a" } }, { queue: { name: "b" } }, { topic: { name: "c" } }],
    virtualTopics: [{ name: [{ name: "events.>" }], prefix: "Q.*.", selectorAware: true }],
    compositeDestinations: [
      {
        forwardOnly: false,
        forwardTo: [{ topic: { name: "copy" } }, { queue: { name: "big" }, selector: "size > 9" }],
      },
    ],
    persistenceAdapter: { journal: { directory: "/srv/mq/kahadb", journalMaxFileLength: 16 * MIB, waitForLock: true } },
    authentication: { users: [{ username: "jörg", password: "0123", groups: ["staff", "ops"] }] },
    authorization: { entries: [{ read: ["staff"], write: ["*"], admin: [] }], tempDestinations: { read: ["ops"] } },
    reload: { checkPeriod: 1000 },
    systemUsage: { memoryUsage: 20 * MIB, storeUsage: 1024 * MIB, sendFailIfNoSpace: true },
    transportConnectors: [{ protocol: "stomp", port: 61613, maximumConnections: 9 }],
  });
});

const prefixed = (text: string) =>
  text
    .replace(/<broker[\s\S]*<\/broker>/, (broker) => broker.replace(/<(\/?)(?=\w)/g, "<$1amq:"))
    .replace('xmlns="http://activemq', 'xmlns:amq="http://activemq');

test.each<[string, (text: string) => string, (text: string) => string]>([
  ["a byte-order mark", (text) => `\uFEFF${text}`, (text) => `\uFEFF${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n"), (text) => text.replaceAll("\n", "\r\n")],
  [
    "comments",
    (text) => text.replaceAll("\n  <", '\n<!-- <kahaDB x="${gone}"/> 🚢 --><'),
    (text) => `# a=b\n! c\n\n${text}`,
  ],
  ["namespace prefixes", prefixed, (text) => text],
  ["escapes", (text) => text.replaceAll("ä", "&#228;"), (text) => text.replace("ö", "\\u00f6").replaceAll("=", " : ")],
])("files with %s give the same result as clean ones", (_, changeXml, changeProperties) => {
  expect(load(full(changeXml(FULL), changeProperties(CREDENTIALS)))).toEqual(load(full()));
});

test("the encoding that the XML declares is used", () => {
  const text = `<?xml version="1.0" encoding="ISO-8859-1"?>${xml("", 'brokerName="Fähre"')["activemq.xml"]}`;
  expect(load({ "activemq.xml": Buffer.from(text, "latin1") }).brokerName).toBe("Fähre");
});

test("the converted YAML means the same", () => {
  const file = writeFolder(full());
  expect(load({ "broker.yaml": convertToYaml(file, {}) })).toEqual(loadConfig(file, {}).config);
});

test("what would stop the start is not converted into YAML that lacks it", () => {
  const file = writeFolder(xml("<plugins><shiroPlugin/></plugins>"));
  expect(() => convertToYaml(file, {})).toThrow("<shiroPlugin>");
});

test("the file may be named with xbean:, or by its folder", () => {
  const file = writeFolder(xml("", 'brokerName="b"'));
  const env = { ACTIVEMQ_CONF: path.dirname(file) };
  for (const name of [
    `xbean:${file}`,
    `xbean:file:${file}`,
    `xbean:file://${file}`,
    "xbean:activemq.xml",
    path.dirname(file),
  ]) {
    expect(loadConfig(name, env).config.brokerName, name).toBe("b");
  }
});

test("only the listeners that the file names are opened", () => {
  expect(load(xml("")).transportConnectors).toEqual([]);
});

test("ActiveMQ's folders are found from the file's place, unless the environment names them", () => {
  const file = writeFolder(xml("", 'brokerName="${site:main}-${activemq.base}" dataDirectory="${activemq.data}"'));
  const base = path.join(file, "../..");
  expect(loadConfig(file, {}).config).toMatchObject({ brokerName: `main-${base}`, dataDirectory: `${base}/data` });
  expect(loadConfig(file, { ACTIVEMQ_BASE: "/opt/a", ACTIVEMQ_OPTS: "-Xmx1G -Dsite=eu" }).config).toMatchObject({
    brokerName: "eu-/opt/a",
    dataDirectory: "/opt/a/data",
  });
});

test.each([
  [
    '<persistenceAdapter><amqPersistenceAdapter directory="/s" maxFileLength="8mb"/></persistenceAdapter>',
    { directory: "/s", journalMaxFileLength: 8 * MIB },
  ],
  [
    '<persistenceAdapter><levelDB directory="/s" logSize="1048576"/></persistenceAdapter>',
    { directory: "/s", journalMaxFileLength: MIB },
  ],
  [
    '<persistenceAdapter><kahaDB directory="/s"><locker><shared-file-locker failIfLocked="true"/></locker></kahaDB></persistenceAdapter>',
    { waitForLock: false },
  ],
  ["", { directory: "/d/localhost/KahaDB", waitForLock: true }],
])("%s means the journal", (elements, journal) => {
  expect(load(xml(elements, 'dataDirectory="/d"')).persistenceAdapter.journal).toMatchObject(journal);
});

test('with persistent="false" the store is not used', () => {
  const files = xml("<persistenceAdapter><jdbcPersistenceAdapter/></persistenceAdapter>", 'persistent="false"');
  expect(load(files).persistent).toBe(false);
});

test("Spring's long forms, references and imports are followed", () => {
  const store =
    '<bean id="store" class="org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter"><property name="directory" value="/s"/></bean>';
  const config = load({
    ...xml(
      '<plugins><ref bean="logins"/></plugins>',
      'persistenceAdapter="#store"',
      `${store}<import resource="more.xml"/>`,
    ),
    "more.xml": '<beans><simpleAuthenticationPlugin id="logins" anonymousUser="visitor"/></beans>',
  });
  expect(config.persistenceAdapter.journal.directory).toBe("/s");
  expect(config.authentication).toMatchObject({ required: true, anonymousUser: "visitor" });
});

test("the policy map and the redelivery map are each looked up for themselves", () => {
  const { destinationPolicy } = load(
    xml(`${policies('<policyEntry queue="a.>" queuePrefetch="5"/>')}
    <plugins><redeliveryPlugin><redeliveryPolicyMap><redeliveryPolicyMap>
      <redeliveryPolicyEntries><redeliveryPolicy queue="*.slow" maximumRedeliveries="2" useExponentialBackOff="true"/></redeliveryPolicyEntries>
      <defaultEntry><redeliveryPolicy maximumRedeliveries="9" redeliveryDelay="30"/></defaultEntry>
    </redeliveryPolicyMap></redeliveryPolicyMap></redeliveryPlugin></plugins>`),
  );
  const queues = destinationPolicy.flatMap(({ queue = [], queuePrefetch, redeliveryPolicy: retry }) =>
    queue.map(({ name }) => [
      name,
      [queuePrefetch, retry?.maximumRedeliveries, retry?.initialRedeliveryDelay, retry?.backOffMultiplier],
    ]),
  );
  expect(Object.fromEntries(queues)).toEqual({
    ">": [1000, 9, 30, 1],
    "a.>": [5, 9, 30, 1],
    "*.slow": [1000, 2, 1000, 5],
    "a.slow": [5, 2, 1000, 5],
  });
});

test.each([
  [
    '<plugins><bean class="com.example.IpFilter"/></plugins>',
    "activemq.xml:3: <com.example.IpFilter>: FerryMQ does not know this",
  ],
  [
    "<plugins><authorizationPlugin><map><cachedLDAPAuthorizationMap/></map></authorizationPlugin></plugins>",
    "<cachedLDAPAuthorizationMap>",
  ],
  ["<messageAuthorizationPolicy><bean/></messageAuthorizationPolicy>", "<messageAuthorizationPolicy>"],
  ["<plugin/>", 'did you mean "plugins"?'],
  [
    policies('<policyEntry queue="a"\n  memorylimit="1mb"/>'),
    /activemq.xml:4: <policyEntry memorylimit>: .* did you mean "memoryLimit"/,
  ],
  [
    policies('<!-- 🚢🚢🚢🚢 --><policyEntry queue="a"\nmemoryLimit="lots"/>\n'),
    "activemq.xml:4: <policyEntry memoryLimit>: expected a size",
  ],
  [
    '<networkConnectors><networkConnector uri="static:(stomp://b:1)"/></networkConnectors>',
    "<networkConnector uri>: brokers link through a tcp:// or ssl:// port",
  ],
  ["<persistenceAdapter><replicatedLevelDB/></persistenceAdapter>", "<replicatedLevelDB>"],
  [
    "<persistenceAdapter><kahaDB><locker><lease-database-locker/></locker></kahaDB></persistenceAdapter>",
    "<lease-database-locker>",
  ],
  [connector("tcp://localhost:1?a=1&b=2"), /activemq.xml:3: is not valid XML: .* write & as &amp;/],
  [connector("tcp://${host}:1"), "activemq.xml:3: <transportConnector uri>: ${host} is in no properties file"],
])("%s stops the start by name", (elements, message) => {
  expect(errorOf(xml(elements))).toMatch(message);
});

test("malformed XML is reported without its text", () => {
  const message = errorOf(xml('<authenticationUser password="tide&42x<"/>'));
  expect(message).toContain("activemq.xml:3: is not valid XML");
  expect(message).not.toMatch(/tide|42x/);
});

test("each part gets a verdict, and the console's port is read from jetty.xml", () => {
  const elements = `<managementContext><managementContext createConnector="false"/></managementContext>
    <persistenceAdapter><kahaDB directory="/s" enableJournalDiskSyncs="false" indexCacheSize="1"/></persistenceAdapter>
    ${connector("amqp://localhost:5672?transport.transformer=native")}`;
  const findings = findingsOf({
    ...xml(elements, 'brokerName="b"', '<import resource="jetty.xml"/>'),
    "jetty.xml":
      '<beans><bean class="org.apache.activemq.web.WebConsolePort"><property name="port" value="8162"/></bean></beans>',
  });
  expect(findings.map((finding) => finding.split(": ")[0])).toEqual([
    "maps <import>",
    "differs <import>",
    "maps <broker>",
    "skipped <managementContext>",
    "maps <kahaDB>",
    "differs <kahaDB>",
    "skipped <kahaDB indexCacheSize>",
    "differs <kahaDB enableJournalDiskSyncs>",
    "maps <transportConnector>",
    "differs <transportConnector uri>",
  ]);
  expect(findings[0]).toContain("port 8162");
});

test.each([
  ["db.data", "KahaDB"],
  ["db-17.log", "KahaDB"],
  ["journal/data-1", "AMQ store"],
  ["0000000000000000.log", "LevelDB"],
  ["queue#3a#2f#2forders/db-1.log", "KahaDB"],
])("a store directory with %s is recognised as ActiveMQ's", (name, kind) => {
  const elements = '<persistenceAdapter><kahaDB directory="${activemq.conf}/store"/></persistenceAdapter>';
  const file = writeFolder({ ...xml(elements), [`store/${name}`]: "" });
  const { config } = loadConfig(file, {});
  expect(foreignStoreProblem(config)).toContain(`holds ActiveMQ's ${kind} files`);
  fs.rmSync(path.join(file, "../store", name));
  expect(foreignStoreProblem(config)).toBeUndefined();
});
