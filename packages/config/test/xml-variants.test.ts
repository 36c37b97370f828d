// The less usual elements of an activemq.xml. The usual ones are in xml.test.ts.

import { expect, test } from "vitest";
import { errorOf, findingsOf, load, xml } from "./folder.ts";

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

test.for(["fixedSizedSubscriptionRecoveryPolicy", "timedSubscriptionRecoveryPolicy"])(
  "<%s> stops the start, and names the policy to use",
  (name) => {
    expect(errorOf(policy("subscriptionRecoveryPolicy", `<${name}/>`))).toMatch(
      new RegExp(`<${name}>: .*use fixedCountSubscriptionRecoveryPolicy`),
    );
  },
);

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
  ["statisticsBrokerPlugin", "unsupported"],
  ["destinationDotFilePlugin", "unsupported"],
  ["traceBrokerPathPlugin", "unsupported"],
])("<%s> is reported as %s, and the file still loads", ([name, verdict]) => {
  const files = xml(`<plugins><${name}/></plugins>`, 'brokerName="harbour"');

  expect(findingsOf(files)).toContainEqual(expect.stringContaining(`${verdict} <${name}>`));
  expect(load(files).brokerName).toBe("harbour");
});
