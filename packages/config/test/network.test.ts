import { expect, test } from "vitest";
import { configFromObject, convertToYaml } from "../src/index.ts";
import { errorOf, findingsOf, load, writeFolder, xml } from "./folder.ts";

const connector = (uri: string, keys = {}) =>
  configFromObject({ networkConnectors: [{ uri, ...keys }] }).networkConnectors[0];
const urlsOf = (uri: string) => connector(uri).discovery.targets.map((target) => target.map(({ url }) => url));
const yamlError = (config: object, env = {}) => errorOf({ "ferrymq.yaml": JSON.stringify(config) }, env);

test.each([
  ["static:(tcp://a:1,tcp://b:2)", [["tcp://a:1"], ["tcp://b:2"]]],
  [" static://( nio://a:1 ,\n nio+ssl://[::1]:2, )", [["tcp://a:1"], ["ssl://[::1]:2"]]],
  ["static://tcp://a:1", [["tcp://a:1"]]],
  ["static:(tcp://a:1?wireFormat.maxInactivityDuration=0&keepAlive=true)?maxReconnectDelay=5", [["tcp://a:1"]]],
  ["masterslave:(tcp://a:1,tcp://b:2)", [["tcp://a:1", "tcp://b:2"]]],
  ["static:failover:(tcp://a:1,tcp://b:2)?maxReconnectAttempts=0", [["tcp://a:1", "tcp://b:2"]]],
  ["static:(failover:(tcp://a:1,tcp://b:2)?randomize=false,tcp://c:3)", [["tcp://a:1", "tcp://b:2"], ["tcp://c:3"]]],
])("%j names its peers", (uri, urls) => {
  expect(urlsOf(uri)).toEqual(urls);
});

test("back-off has ActiveMQ's defaults and options", () => {
  const defaults = {
    initialReconnectDelay: 1000,
    maxReconnectDelay: 30_000,
    useExponentialBackOff: true,
    backOffMultiplier: 2,
  };
  expect(connector("static:(tcp://a:1)").backOff).toEqual(defaults);
  const given = {
    initialReconnectDelay: 5,
    maxReconnectDelay: 9,
    useExponentialBackOff: false,
    backOffMultiplier: 1.5,
  };
  expect(connector(`multicast://default?${new URLSearchParams(given)}`).backOff).toEqual(given);
});

test("a multicast URI's host is its address, and the group is an option", () => {
  expect(connector("multicast://default").discovery.group).toMatchObject({
    address: "239.255.2.3",
    port: 6155,
    group: "default",
  });
  const { group } = connector("multicast://224.1.2.3:7000?group=a.b&joinNetworkInterface=eth1").discovery;
  expect(group).toMatchObject({ address: "224.1.2.3", port: 7000, group: "a.b", networkInterface: "eth1" });
});

test("host names are checked unless an address says otherwise", () => {
  const { targets } = connector("static:(ssl://a:1,ssl://b:1?socket.verifyHostName=false)").discovery;
  expect(targets.flat().map(({ verifyHostName }) => verifyHostName)).toEqual([true, false]);
});

test.each([
  [{ uri: "tcp://a:1" }, "expected a URI such as static:("],
  [{ uri: "static:(tcp://a:1" }, "expected a URI such as static:("],
  [{ uri: "static:()" }, "expected a URI such as static:("],
  [{ uri: "static:(tcp://a)" }, "a host and a port"],
  [{ uri: "static:(mqtt://a:1)" }, "brokers link through a tcp:// or ssl:// port"],
  [{ uri: "static:(tcp://a:1?initialReconnectDelay=5)" }, `the connector's own follow the ")"`],
  [{ uri: "static:(tcp://a:1)?maxReconectDelay=5" }, "maxReconnectDelay"],
  [{ uri: "static:(tcp://a:1)?initialReconnectDelay=0" }, "from 1 up"],
  [{ uri: "static:(tcp://a:1,tcp://a:1)" }, 'two links named "NC" to tcp://a:1'],
  [{ uri: "multicast://orders" }, "a group is named with ?group="],
  [{ uri: "multicast://default", excludedDestinations: [{ queue: "a.>.b" }] }, "with > only at the end"],
  [{ uri: "multicast://default", password: "alone" }, "needs a userName"],
])("%j is refused with its cause", (keys, cause) => {
  expect(yamlError({ networkConnectors: [keys] })).toContain(cause);
});

test("only a listener that takes links can be announced", () => {
  const transportConnectors = [{ uri: "mqtt://127.0.0.1:1", discoveryUri: "multicast://default" }];
  expect(yamlError({ transportConnectors })).toContain("discoveryUri: only tcp://, ssl:// and auto listeners");
});

test("a short shared secret is refused, and not repeated", () => {
  const message = yamlError({}, { FERRYMQ_BROKER_SECRET: "hunter2" });
  expect(message).toContain("FERRYMQ_BROKER_SECRET: expected at least 16 characters");
  expect(message).not.toContain("hunter2");
});

const NETWORKED = xml(`
  <destinationPolicy><policyMap><policyEntries><policyEntry queue=">" enableAudit="false"><networkBridgeFilterFactory>
    <conditionalNetworkBridgeFilterFactory replayWhenNoConsumers="true"/>
  </networkBridgeFilterFactory></policyEntry></policyEntries></policyMap></destinationPolicy>
  <networkConnectors>
    <networkConnector name="all" uri="static:(tcp://b:1)" duplex="true" networkTTL="3" messageTTL="-1" dynamicOnly="true"
        conduitSubscriptions="false" decreaseNetworkConsumerPriority="true" prefetchSize="7" userName="u" password="007"
        suppressDuplicateQueueSubscriptions="true">
      <excludedDestinations><queue physicalName="a.>,b"/><topic physicalName="c.*"/></excludedDestinations>
      <dynamicallyIncludedDestinations><topic physicalName="d"/></dynamicallyIncludedDestinations>
    </networkConnector>
    <networkConnector name="fixed" uri="multicast://default" staticBridge="true">
      <staticallyIncludedDestinations><queue physicalName="e"/></staticallyIncludedDestinations>
    </networkConnector>
  </networkConnectors>
  <transportConnectors>
    <transportConnector uri="tcp://127.0.0.1:1" discoveryUri="multicast://default?group=g" updateClusterClients="true"
        rebalanceClusterClients="true" updateClusterClientsOnRemove="true" updateClusterFilter=".*A.*, B"/>
  </transportConnectors>`);

test("an activemq.xml gives every setting of a network, and converts to YAML that means the same", () => {
  const config = load(NETWORKED);
  const [all, fixed] = config.networkConnectors;
  expect(all).toMatchObject({ name: "all", userName: "u", password: "007" });
  expect(all.link).toEqual({
    ...{ duplex: true, messageTTL: -1, consumerTTL: 3, dynamicOnly: true, conduitSubscriptions: false },
    ...{ decreaseNetworkConsumerPriority: true, prefetchSize: 7, staticallyIncludedDestinations: [] },
    excludedDestinations: ["queue://a.>", "queue://b", "topic://c.*"],
    dynamicallyIncludedDestinations: ["topic://d"],
  });
  expect(fixed.link.dynamicallyIncludedDestinations).toEqual(["queue://e"]);
  expect(config.transportConnectors[0]).toMatchObject({
    ...{ updateClusterClients: true, rebalanceClusterClients: true, updateClusterClientsOnRemove: true },
    discovery: { group: "g" },
    updateClusterFilter: [/^(?:.*A.*)$/, /^(?:B)$/],
  });
  expect(findingsOf(NETWORKED).filter((line) => !/^(maps|skipped)/.test(line))).toEqual([]);

  const converted = load({ "ferrymq.yaml": convertToYaml(writeFolder(NETWORKED), {}) });
  expect(converted.networkConnectors).toEqual(config.networkConnectors);
  expect(converted.transportConnectors).toEqual(config.transportConnectors);
});

test.each([
  ["static:(ssl://b:1)", ""],
  ["multicast://default", '<transportConnector uri="ssl://127.0.0.1:1" discoveryUri="multicast://default"/>'],
])("the XML's trust store checks the peers of %s, though no listener asks for certificates", (uri, listener) => {
  const config = load({
    ...xml(`<sslContext><sslContext keyStore="\${activemq.conf}/broker.pem" trustStore="\${activemq.conf}/ca.pem"/></sslContext>
      <networkConnectors><networkConnector uri="${uri}"/></networkConnectors>
      <transportConnectors>${listener}</transportConnectors>`),
    "broker.pem": "-----BEGIN CERTIFICATE-----",
    "ca.pem": "-----BEGIN CERTIFICATE-----",
  });
  expect(config.sslContext.trustStore).toMatch(/ca\.pem$/);
});

test("an activemq.xml may spell its connectors in ActiveMQ's rarer ways, and have options that ActiveMQ ignores", () => {
  const file = xml(
    `<networkConnectors>
      <networkConnector discoveryURI="static:(tcp://b:1?typo=1&amp;keepAlive=true)?priorityBackup=true&amp;maxReconnectDelay=9"
          useBrokerNameAsIdSees="true" destinationFilter="Queue.a.>,ActiveMQ.Advisory.Consumer.*.b"/>
    </networkConnectors>`,
    'networkConnectorURIs="static:(tcp://c:1,tcp://d:1), masterslave:(tcp://e:1,tcp://f:1)"',
  );
  const [rare, ...listed] = load(file).networkConnectors;
  expect(rare.backOff.maxReconnectDelay).toBe(9);
  expect(rare.link.dynamicallyIncludedDestinations).toEqual(["queue://a.>", "queue://b", "topic://b"]);
  expect(listed.map(({ discovery }) => discovery.targets.length)).toEqual([2, 1]);
});

test("a connector that drains an ActiveMQ must be duplex", () => {
  expect(yamlError({ networkConnectors: [{ uri: "static:(tcp://b:1)", drain: true }] })).toContain("needs duplex");
});
