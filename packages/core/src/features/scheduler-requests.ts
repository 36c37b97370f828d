import {
  Destination,
  type Headers,
  type Message,
  type Permission,
  Persistence,
  RefusalError,
  valueToText,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import type { ClientConnection } from "../clients/connection.ts";
import type { Job } from "./scheduler.ts";

/** Lists and cancels scheduled messages, on the requests that ActiveMQ's clients send. */
export class SchedulerRequests {
  readonly #broker: Broker;

  constructor(broker: Broker) {
    this.#broker = broker;
  }

  serve(connection: ClientConnection, request: Message): undefined {
    const { scheduler, sending } = this.#broker;
    const headers = headersOf(request);
    const action = textOf(headers, "AMQ_SCHEDULER_ACTION");
    if (action === "BROWSE") {
      if (headers.replyTo === undefined) {
        throw new RefusalError("invalid-message", "Browsing scheduled messages needs a reply address");
      }
      sending.checkDestination(connection, headers.replyTo);
      this.#sendCopies(this.#jobsFor(connection, "read", headers), headers.replyTo);
    } else if (action === "REMOVEALL") {
      for (const job of this.#jobsFor(connection, "write", headers)) scheduler.remove(job);
    } else if (action === "REMOVE") {
      const id = textOf(headers, "scheduledJobId");
      if (id === undefined) {
        throw new RefusalError("invalid-message", "Removing a scheduled message needs its scheduledJobId");
      }
      const job = scheduler.find(id);
      for (const key of job?.destinations ?? []) {
        this.#broker.access.require(connection, "write", Destination.parse(key));
      }
      if (job !== undefined) scheduler.remove(job);
    } else {
      throw new RefusalError("invalid-message", "AMQ_SCHEDULER_ACTION must be BROWSE, REMOVE or REMOVEALL");
    }
  }

  /** Those in the request's span of time whose destinations this user has the permission on, soonest first. */
  #jobsFor(connection: ClientConnection, permission: Permission, headers: Headers): Job[] {
    const { access, scheduler } = this.#broker;
    const start = timeOf(headers, "ACTION_START_TIME") ?? 0;
    const end = timeOf(headers, "ACTION_END_TIME") ?? Infinity;
    const isAllowed = (key: string): boolean => access.allows(connection, permission, Destination.parse(key));
    return [...scheduler.jobs.values()]
      .filter(
        ({ dueAt, destinations }) =>
          dueAt >= start && dueAt <= end && (!access.isRestricted || destinations.every(isAllowed)),
      )
      .sort((first, second) => first.dueAt - second.dueAt);
  }

  #sendCopies(jobs: readonly Job[], replyTo: Destination): void {
    const { destinations, scheduler, sending } = this.#broker;
    if (jobs.length === 0 || (replyTo.isTemporary && destinations.find(replyTo) === undefined)) return;
    scheduler.read(jobs, (found, readCount) => {
      for (const [job, message] of found) {
        const { schedule: _schedule, ...details } = message.details;
        const copy = message.with({
          destination: replyTo,
          persistence: Persistence.none,
          retain: false,
          expiration: 0,
          details: {
            ...details,
            scheduledJobId: job.id,
            originalDestinations: job.destinations.map((key) => Destination.parse(key)),
          },
        });
        sending.release(copy, [replyTo], undefined);
      }
      this.#sendCopies(jobs.slice(readCount), replyTo);
    });
  }
}

function headersOf(request: Message): Headers {
  try {
    return request.headers;
  } catch (error) {
    throw new RefusalError("invalid-message", `The request's headers cannot be read: ${(error as Error).message}`);
  }
}

function textOf({ properties }: Headers, name: string): string | undefined {
  const value = properties.get(name);
  return value === undefined ? undefined : valueToText(value);
}

function timeOf(headers: Headers, name: string): number | undefined {
  const text = textOf(headers, name);
  if (text !== undefined && !/^\d+$/.test(text)) {
    throw new RefusalError("invalid-message", `${name} must be milliseconds since 1970`);
  }
  return text === undefined ? undefined : Number(text);
}
