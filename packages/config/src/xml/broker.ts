import type { Draft, Element } from "./element.ts";
import { unlessNegative } from "./unset.ts";

const JVM_ONLY =
  `start useJmx managementContext shutdownHooks useShutdownHook brokerId brokerObjectName dedicatedTaskRunner
  enableStatistics mbeanInvocationTimeout monitorConnectionSplits populateUserNameInMBeans restartAllowed startAsync
  systemExitOnShutdown systemExitOnShutdownExitCode taskRunnerPriority taskRunnerFactory useLocalHostBrokerName
  useLoggingForShutdownErrors virtualThreadTaskRunner vmConnectorURI cacheTempDestinations timeBeforePurgeTempDestinations
  maxPurgedDestinationsPerSweep offlineDurableSubscriberTaskSchedule keepDurableSubsActive schedulerDirectory
  schedulerDirectoryFile rollbackOnlyOnAsyncException enableMessageExpirationOnActiveDurableSubs
  useAuthenticatedPrincipalForJMSXUserID destroyApplicationContextOnStop destroyApplicationContextOnShutdown
  supportFailOver clustered adminView brokerContext jobSchedulerStore tempDataStore persistenceTaskRunnerFactory`.split(
    /\s+/,
  );

/** The broker's own attributes, and the plugins that no other reader owns. */
export function readBrokerAttributes(broker: Element): Draft {
  for (const context of broker.named("managementContext").flatMap((wrapper) => wrapper.children)) {
    if (context.attributes.get("createConnector")?.text === "true") {
      broker.note("unsupported", "remote JMX is not offered", "managementContext");
    }
  }
  broker.skip(...JVM_ONLY);
  broker.remark("schedulerSupport", "differs", "scheduled delivery is always on", "true");
  broker.remark(
    "allowTempAutoCreationOnSend",
    "differs",
    "a send to a missing temporary destination is refused",
    "false",
  );
  broker.remark("anonymousProducerAdvisorySupport", "unsupported", "advisories do not offer this", "false");
  broker.remark("rejectDurableConsumers", "blocks", "durable subscriptions cannot be turned off", "false");
  for (const name of ["maxUncommittedCount", "maxSchedulerRepeatAllowed", "maxInflatedDataSize"]) {
    broker.remark(name, "differs", "FerryMQ's own limits apply");
  }
  broker.remark("proxyConnectors", "blocks", "FerryMQ is no proxy; use a networkConnector or a load balancer");
  broker.readEach("services", {
    commandAgent: (agent) => agent.judge("unsupported", "ActiveMQ.Agent does not answer"),
  });
  readOtherPlugins(broker);
  return {
    ...broker.settings("brokerName", "advisorySupport", "populateJMSXUserID"),
    // Unless this is set, ActiveMQ never deletes an idle destination.
    schedulePeriodForDestinationPurge: broker.setting("schedulePeriodForDestinationPurge", unlessNegative) ?? 0,
    offlineDurableSubscriberTimeout: broker.setting("offlineDurableSubscriberTimeout", unlessNegative),
  };
}

function readOtherPlugins(broker: Element): void {
  const lacking =
    (what: string) =>
    (plugin: Element): void =>
      plugin.judge("unsupported", what);
  broker.readEach("plugins", {
    loggingBrokerPlugin: (plugin) => plugin.judge("skipped", "only concerns ActiveMQ's log"),
    statisticsBrokerPlugin: lacking("requests to ActiveMQ.Statistics get no answer"),
    destinationDotFilePlugin: lacking("no diagram is written"),
    connectionDotFilePlugin: lacking("no diagram is written"),
    udpTraceBrokerPlugin: lacking("commands are not copied to that address"),
    multicastTraceBrokerPlugin: lacking("commands are not copied to that address"),
    destinationsPlugin: (plugin) => plugin.judge("differs", "queues outlive a restart anyway; its file is not read"),
    traceBrokerPathPlugin: lacking("messages get no BrokerPath property"),
    timeStampingBrokerPlugin: (plugin) => plugin.judge("blocks", "messages would expire at other times without it"),
  });
}
