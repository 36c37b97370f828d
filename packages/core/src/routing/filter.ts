import {
  type Destination,
  type Filter,
  type Headers,
  type Interest,
  type Message,
  NO_HEADERS,
  type Qos,
} from "@ferrymq/commands";
import { compileSelector, type Selector } from "@ferrymq/selector";

export interface CompiledFilter {
  readonly request: Filter;
  readonly destination: Destination;
  readonly selector: Selector | undefined;
  readonly maxQos: Qos;
}

export function compileFilter(request: Filter): CompiledFilter {
  const { destination, selector, convertStrings = false, maxQos = 2 } = request;
  return {
    request,
    destination,
    maxQos,
    selector: selector?.trim() ? compileSelector(selector, { convertStrings }) : undefined,
  };
}

/** What a filter asks of future messages, spelt the same for filters that mean the same. */
export function interestOf({ destination, selector, convertStrings, noLocal, maxQos }: Filter): Interest {
  const selection = selector?.trim() ? { selector, convertStrings: convertStrings || undefined } : {};
  return { destination: destination.key, ...selection, noLocal: noLocal || undefined, maxQos };
}

export function isSameFilter(first: Filter, second: Filter): boolean {
  return JSON.stringify(interestOf(first)) === JSON.stringify(interestOf(second));
}

/** A message whose headers cannot be read has none. */
export function headersOf(message: Message): Headers {
  try {
    return message.headers;
  } catch {
    return NO_HEADERS;
  }
}
