import { beforeAll, describe, expect, test } from "vitest";
import { temporaryFile } from "../../test-support/files.ts";
import { activeMqXml, startActiveMq } from "../support/activemq.ts";
import { startBroker } from "../support/broker.ts";
import { featuresOf, type JavaProgram, startJava } from "../support/java.ts";

// The same Java program runs against both brokers, which read the same activemq.xml.

const evicting = (topic, strategy) => `
  <policyEntry topic="${topic}.>">
    <pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="2"/></pendingMessageLimitStrategy>
    <messageEvictionStrategy>${strategy}</messageEvictionStrategy>
  </policyEntry>`;

const POLICIES = {
  attributes: 'schedulerSupport="true"',
  elements: `
    <destinationPolicy><policyMap><policyEntries>
      <policyEntry queue="quorum.>" consumersBeforeDispatchStarts="2" timeBeforeDispatchStarts="600000"/>
      <policyEntry queue="patient.>" timeBeforeDispatchStarts="500"/>
      <policyEntry topic="retroactive.>" alwaysRetroactive="true">
        <subscriptionRecoveryPolicy><lastImageSubscriptionRecoveryPolicy/></subscriptionRecoveryPolicy>
      </policyEntry>
      <policyEntry queue="failing.>">
        <deadLetterStrategy><individualDeadLetterStrategy processNonPersistent="true"/></deadLetterStrategy>
      </policyEntry>
      ${evicting("lowest", "<oldestMessageWithLowestPriorityEvictionStrategy/>")}
      ${evicting("keyed", '<uniquePropertyMessageEvictionStrategy propertyName="key"/>')}
      <policyEntry queue="advised.>" advisoryForConsumed="true"/>
      <policyEntry topic="advised.>" sendAdvisoryIfNoConsumers="true"/>
      <policyEntry queue="whole.>" advisoryForConsumed="true" includeBodyForAdvisory="true" expireMessagesPeriod="100"/>
      <policyEntry queue="fast.>" advisoryForFastProducers="true" memoryLimit="100kb">
        <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>
      </policyEntry>
    </policyEntries></policyMap></destinationPolicy>
    <managementContext><managementContext createConnector="false"/></managementContext>
    <plugins><statisticsBrokerPlugin/></plugins>
    <systemUsage><systemUsage sendFailIfNoSpace="true"/></systemUsage>`,
};

const STOCK_PLUGINS = {
  attributes: 'rejectDurableConsumers="true"',
  elements: `
    <destinationInterceptors>
      <virtualDestinationInterceptor><virtualDestinations>
        <virtualTopic name="VirtualTopic.>" selectorAware="true"/>
      </virtualDestinations></virtualDestinationInterceptor>
      <mirroredQueue prefix="Mirror." postfix=".copy"/>
    </destinationInterceptors>
    <plugins>
      <timeStampingBrokerPlugin zeroExpirationOverride="300000" ttlCeiling="600000"/>
      <forcePersistencyModeBrokerPlugin persistenceFlag="true"/>
      <discardingDLQBrokerPlugin dropAll="false" dropOnly="other discarded\\..*"/>
      <virtualSelectorCacheBrokerPlugin persistFile="data/selectors"/>
    </plugins>`,
};

/** ActiveMQ's statistics of subscriptions come from JMX. */
const xmlOf = (setUp, ports) => activeMqXml(ports, setUp).replace('useJmx="false"', 'useJmx="true"');

const STARTS = {
  FerryMQ: (setUp) => startBroker({ configFile: temporaryFile("activemq.xml", xmlOf(setUp, { openwire: 0 })) }),
  ActiveMQ: (setUp) => startActiveMq({ listeners: ["openwire"], xml: (ports) => xmlOf(setUp, ports) }),
};

let java: JavaProgram;
beforeAll(async () => {
  java = await startJava();
});

describe.each(Object.entries(STARTS))("the Java client on %s", (_product, start) => {
  describe.each([
    [["Policies", "Reports"], POLICIES],
    [["StockPlugins"], STOCK_PLUGINS],
  ])("%s", (classNames, setUp) => {
    let url: string;
    beforeAll(async () => {
      const broker = await start(setUp);
      url = `tcp://127.0.0.1:${broker.ports.openwire}`;
      return () => broker.kill();
    });

    test.each(classNames.flatMap(featuresOf))("%s", async (_words, feature) => {
      expect(await java.run(feature, url)).toBe("passed");
    });
  });
});
