// The less usual elements of an activemq.xml. The usual ones are in xml.test.ts.

import { expect, test } from "vitest";
import { findingsOf, load, xml } from "./folder.ts";

const policy = (property, element) =>
  xml(`<destinationPolicy><policyMap><policyEntries><policyEntry topic="a.>">
    <${property}>${element}</${property}>
  </policyEntry></policyEntries></policyMap></destinationPolicy>`);

test.for([
  [
    "pendingMessageLimitStrategy",
    '<prefetchRatePendingMessageLimitStrategy multiplier="2.5"/>',
    { pendingMessageLimitMultiplier: 2.5 },
  ],
  ["pendingMessageLimitStrategy", "<prefetchRatePendingMessageLimitStrategy/>", { pendingMessageLimitMultiplier: 0.5 }],
  [
    "slowConsumerStrategy",
    '<abortSlowConsumerStrategy maxSlowDuration="70" abortConnection="true"/>',
    { slowConsumerStrategy: { maxSlowDuration: 70, abortConnection: true, whenNotAcknowledging: false } },
  ],
  ["subscriptionRecoveryPolicy", "<noSubscriptionRecoveryPolicy/>", { recoveredMessageCount: 0 }],
  [
    "subscriptionRecoveryPolicy",
    "<retainedMessageSubscriptionRecoveryPolicy><wrapped><fixedCountSubscriptionRecoveryPolicy/></wrapped></retainedMessageSubscriptionRecoveryPolicy>",
    { recoveredMessageCount: 100 },
  ],
  ["pendingQueuePolicy", "<fileQueueCursor/>", { vmQueueCursor: false }],
])("<%s> takes %s", ([property, element, expected]) => {
  expect(load(policy(property, element)).destinationPolicy).toMatchObject([expected]);
});

test("a composite topic forwards to queues", () => {
  const { compositeDestinations } = load(
    xml(`<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
      <compositeTopic name="in"><forwardTo><queue physicalName="copy"/></forwardTo></compositeTopic>
    </virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>`),
  );

  expect(compositeDestinations).toMatchObject([
    { topic: [{ name: "in" }], forwardOnly: true, forwardTo: [{ queue: { name: "copy" } }] },
  ]);
});

test("the long name of the KahaDB adapter, and of its locker, mean what the short ones do", () => {
  const adapter = (name, locker) =>
    xml(`<persistenceAdapter><${name} directory="/srv/mq">
      <locker><${locker} failIfLocked="true"/></locker>
    </${name}></persistenceAdapter>`);

  const { persistenceAdapter } = load(adapter("kahaDBPersistenceAdapter", "sharedFileLocker"));

  expect(persistenceAdapter).toMatchObject({ journal: { directory: "/srv/mq", waitForLock: false } });
  expect(persistenceAdapter).toEqual(load(adapter("kahaDB", "shared-file-locker")).persistenceAdapter);
});

test.for([
  ["loggingBrokerPlugin", "skipped"],
  ["destinationsPlugin", "differs"],
  ["udpTraceBrokerPlugin", "unsupported"],
  ["destinationDotFilePlugin", "unsupported"],
  ["traceBrokerPathPlugin", "unsupported"],
])("<%s> is reported as %s, and the file still loads", ([name, verdict]) => {
  const files = xml(`<plugins><${name}/></plugins>`, 'brokerName="harbour"');

  expect(findingsOf(files)).toContainEqual(expect.stringContaining(`${verdict} <${name}>`));
  expect(load(files).brokerName).toBe("harbour");
});

test("what only concerns ActiveMQ's insides is noted, and the file still loads", () => {
  const elements = `<tempDataStore><pListStoreImpl directory="/t"/></tempDataStore>
    <persistenceAdapter><kahaDB directory="/s" archiveDataLogs="true" brokerService="#broker">
      <locker><shared-file-locker directory="/s"/></locker></kahaDB></persistenceAdapter>
    <destinations><queue physicalName="a?consumer.exclusive=true" DLQ="true"/></destinations>`;
  const files = xml(elements, 'id="broker" destroyApplicationContextOnStop="true" advisorySupport="0"');

  expect(load(files)).toMatchObject({ advisorySupport: false, destinations: [{ queue: { name: "a" } }] });
  expect(findingsOf(files)).toContainEqual(expect.stringContaining("unsupported <kahaDB archiveDataLogs>"));
});

test("a store in memory means that nothing is persistent", () => {
  expect(load(xml("<persistenceAdapter><memoryPersistenceAdapter/></persistenceAdapter>")).persistent).toBe(false);
});

test("a policy entry may name its destination with an element", () => {
  const files = policy("destination", '<topic physicalName="b.>"/>');
  files["activemq.xml"] = files["activemq.xml"].replace(' topic="a.>"', "");

  expect(load(files).destinationPolicy).toMatchObject([{ topic: [{ name: "b.>" }] }]);
});
