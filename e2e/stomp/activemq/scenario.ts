import type { StompClient, StompHeaders } from "../../support/stomp.ts";

/** What a scenario may use of the broker that it runs against. */
export interface Stage {
  port: number;
  connect(headers?: StompHeaders): Promise<StompClient>;
  /** A name of this scenario's own, and a queue and a topic called that. */
  name: string;
  queue: string;
  topic: string;
  /** kill -9, and a new start on the same data. */
  crash(): Promise<void>;
}

/** A conversation that returns what the client saw. It never knows which broker it is talking to. */
export interface Scenario {
  title: string;
  run(stage: Stage): Promise<unknown>;
}

export interface Agreement extends Scenario {
  both: unknown;
}

export interface Difference extends Scenario {
  ferrymq: unknown;
  activemq: unknown;
}

export function pick(message: { headers: Record<string, string> }, ...names: string[]): (string | undefined)[] {
  return names.map((name) => message.headers[name]);
}

export function outcome(request: Promise<unknown>): Promise<"accepted" | "refused"> {
  return request.then(
    () => "accepted",
    () => "refused",
  );
}

/** Both brokers read this from the same activemq.xml. */
export const BROKER_ELEMENTS = `
<destinationPolicy><policyMap><policyEntries>
  <policyEntry queue="prioritized.>" prioritizedMessages="true"/>
  <policyEntry queue="strict.>" strictOrderDispatch="true"/>
  <policyEntry queue="own-dlq.>" expireMessagesPeriod="100">
    <deadLetterStrategy><individualDeadLetterStrategy queuePrefix="DLQ."/></deadLetterStrategy>
  </policyEntry>
  <policyEntry queue="full.>" memoryLimit="100kb">
    <pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>
  </policyEntry>
  <policyEntry topic="swept.>" expireMessagesPeriod="100"/>
  <policyEntry topic="newest.>">
    <pendingMessageLimitStrategy><constantPendingMessageLimitStrategy limit="3"/></pendingMessageLimitStrategy>
  </policyEntry>
  <policyEntry topic="recent.>">
    <subscriptionRecoveryPolicy><fixedCountSubscriptionRecoveryPolicy maximumSize="2"/></subscriptionRecoveryPolicy>
  </policyEntry>
</policyEntries></policyMap></destinationPolicy>
<destinationInterceptors><virtualDestinationInterceptor><virtualDestinations>
  <virtualTopic name="VirtualTopic.>" prefix="Consumer.*."/>
  <compositeQueue name="fork"><forwardTo>
    <queue physicalName="fork.all"/>
    <filteredDestination selector="size = 'big'" queue="fork.big"/>
  </forwardTo></compositeQueue>
</virtualDestinations></virtualDestinationInterceptor></destinationInterceptors>
<systemUsage><systemUsage sendFailIfNoSpace="true"/></systemUsage>`;
