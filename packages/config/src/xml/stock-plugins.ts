import type { Draft, Element } from "./element.ts";
import { unlessNegative } from "./unset.ts";

/** The plugins that ActiveMQ ships, but for those about logins, permissions, redelivery and reloading. */
export function readStockPlugins(broker: Element): Draft {
  const lacking = (what: string) => (plugin: Element) => plugin.judge("unsupported", what);
  broker.readEach("plugins", {
    loggingBrokerPlugin: (plugin) => plugin.judge("skipped", "only concerns ActiveMQ's log"),
    destinationsPlugin: (plugin) => plugin.judge("differs", "queues outlive a restart anyway; its file is not read"),
    destinationDotFilePlugin: lacking("no diagram is written"),
    connectionDotFilePlugin: lacking("no diagram is written"),
    udpTraceBrokerPlugin: lacking("commands are not copied to that address"),
    multicastTraceBrokerPlugin: lacking("commands are not copied to that address"),
    traceBrokerPathPlugin: lacking("messages get no BrokerPath property"),
  });
  const drafts = broker.readEach<Draft>("plugins", {
    statisticsBrokerPlugin: () => ({ statisticsRequests: true }),
    timeStampingBrokerPlugin: (plugin) => ({ timeStamping: plugin.entry(readTimeStamping(plugin, "ttlCeiling")) }),
    forcePersistencyModeBrokerPlugin: readForcedPersistence,
    forcePersistencyModeBroker: readForcedPersistence,
    destinationPathSeparatorPlugin: (plugin) => ({ pathSeparator: plugin.setting("pathSeparator") ?? "/" }),
    discardingDLQBrokerPlugin(plugin) {
      plugin.skip("reportInterval");
      const keys = plugin.settings("dropAll", "dropOnly", "dropTemporaryQueues", "dropTemporaryTopics");
      // In ActiveMQ, `dropOnly` alone narrows nothing.
      return { discardDeadLetters: plugin.entry({ dropAll: true, ...keys }) };
    },
    virtualSelectorCacheBrokerPlugin(plugin) {
      plugin.remark("persistFile", "differs", "selectors are kept in the store; those in this file are not read");
      plugin.skip("persistInterval");
      const keys = plugin.settings("singleSelectorPerDestination", "ignoreWildcardSelectors");
      return { virtualSelectorCache: plugin.entry(keys) };
    },
  });
  return Object.assign({}, ...drafts);
}

/** ActiveMQ 6 does by destination what two of the plugins do for the whole broker. */
export function readMessageInterceptors(owner: Element, property = "messageInterceptorStrategy"): Draft[] {
  const drafts = owner.readEach<Draft[]>(property, {
    chainMessageInterceptorStrategy: (chain) => readMessageInterceptors(chain, "messageInterceptorStrategies"),
    headerMessageInterceptorStrategy(strategy) {
      const timeStamping = strategy.entry(readTimeStamping(strategy, "expirationCeiling"));
      const forcePersistent = strategy.setting("persistent") ?? true;
      return [
        strategy.flag("forceExpiration") ? { timeStamping } : {},
        strategy.flag("forceDeliveryMode") ? { forcePersistent } : {},
      ];
    },
  });
  return drafts.flat();
}

function readTimeStamping(element: Element, ceiling: string): Draft {
  return {
    zeroExpirationOverride: element.setting("zeroExpirationOverride", unlessNegative),
    ttlCeiling: element.setting(ceiling, unlessNegative),
    ...element.settings("futureOnly", "processNetworkMessages"),
  };
}

function readForcedPersistence(plugin: Element): Draft {
  return { forcePersistent: plugin.setting("persistenceFlag") ?? false };
}
