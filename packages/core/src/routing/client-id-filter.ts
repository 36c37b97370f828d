import { type Message, valueToText } from "@ferrymq/commands";
import type { DestinationPolicy } from "../settings.ts";
import { headersOf } from "./filter.ts";
import type { SubscriptionFilter } from "./subscription.ts";
import { both } from "./virtual-destinations.ts";

/** Applies `clientIdFilter` to one filter of a route. */
export function onlyIfAddressed(
  filter: SubscriptionFilter,
  { property, suffix }: NonNullable<DestinationPolicy["clientIdFilter"]>,
): SubscriptionFilter {
  const isAddressed = (message: Message): boolean => {
    const addressee = headersOf(message).properties.get(property);
    if (addressee === undefined) return true;
    return valueToText(addressee) === filter.subscription.clientId && message.destination.name.endsWith(suffix);
  };
  return { ...filter, selector: both(filter.selector, isAddressed) };
}
