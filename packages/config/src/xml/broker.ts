import type { Draft, Element } from "./element.ts";
import { unlessNegative } from "./unset.ts";

const JVM_ONLY = `start useJmx managementContext shutdownHooks useShutdownHook brokerId brokerObjectName
  dedicatedTaskRunner enableStatistics mbeanInvocationTimeout monitorConnectionSplits populateUserNameInMBeans
  restartAllowed startAsync systemExitOnShutdown systemExitOnShutdownExitCode taskRunnerPriority taskRunnerFactory
  useLocalHostBrokerName useLoggingForShutdownErrors virtualThreadTaskRunner vmConnectorURI cacheTempDestinations
  timeBeforePurgeTempDestinations maxPurgedDestinationsPerSweep offlineDurableSubscriberTaskSchedule
  keepDurableSubsActive schedulerDirectory schedulerDirectoryFile rollbackOnlyOnAsyncException
  enableMessageExpirationOnActiveDurableSubs useAuthenticatedPrincipalForJMSXUserID destroyApplicationContextOnStop
  destroyApplicationContextOnShutdown supportFailOver clustered adminView brokerContext jobSchedulerStore
  tempDataStore persistenceTaskRunnerFactory`.split(/\s+/);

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
  for (const name of ["maxUncommittedCount", "maxSchedulerRepeatAllowed", "maxInflatedDataSize"]) {
    broker.remark(name, "differs", "FerryMQ's own limits apply");
  }
  broker.remark("proxyConnectors", "blocks", "FerryMQ is no proxy; use a networkConnector or a load balancer");
  broker.readEach("services", {
    commandAgent: (agent) => agent.judge("unsupported", "ActiveMQ.Agent does not answer"),
  });
  return {
    ...broker.settings("brokerName", "advisorySupport", "populateJMSXUserID", "rejectDurableConsumers"),
    // Unless this is set, ActiveMQ never deletes an idle destination.
    schedulePeriodForDestinationPurge: broker.setting("schedulePeriodForDestinationPurge", unlessNegative) ?? 0,
    offlineDurableSubscriberTimeout: broker.setting("offlineDurableSubscriberTimeout", unlessNegative),
  };
}
