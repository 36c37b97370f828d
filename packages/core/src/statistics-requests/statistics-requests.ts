import {
  type Clock,
  Destination,
  encodeContent,
  type Headers,
  Message,
  NO_HEADERS,
  Persistence,
  RefusalError,
} from "@ferrymq/commands";
import type { Configuration } from "../kernel/configuration.ts";
import type { Job, Jobs } from "../kernel/jobs.ts";
import type { Access, Actor } from "../routing/access.ts";
import type { Addressing } from "../routing/addressing.ts";
import { headersOf } from "../routing/filter.ts";
import type { Pipeline } from "../routing/pipeline.ts";
import type { Pressure, Resistance } from "../routing/pressure.ts";
import { isStatisticsName } from "../routing/reserved-names.ts";
import { type Rewrite, TAKEN, type Unrouted } from "../routing/stages.ts";
import type { Figures } from "./figures.ts";
import type { Reply, Reports } from "./reports.ts";

const ABOUT_DESTINATIONS = "ActiveMQ.Statistics.Destination";
const ABOUT_BROKER = "ActiveMQ.Statistics.Broker";
const END_WITH_NULL = `${ABOUT_DESTINATIONS}.List.End.With.Null`;
const INCLUDE_OLDEST = `${ABOUT_DESTINATIONS}.Include.First.Message.Timestamp`;
const RESET = `${ABOUT_BROKER}.Reset`;
/** One about every destination of a large broker takes seconds. */
const MAX_UNDER_WAY = 1000;

interface Parts {
  readonly access: Access;
  readonly addressing: Addressing;
  readonly brokerId: string;
  readonly clock: Clock;
  readonly config: Configuration;
  readonly jobs: Jobs;
  readonly pipeline: Pipeline;
  readonly pressure: Pressure;
  readonly reports: Reports;
}

/** Answers the requests that ActiveMQ's `statisticsBrokerPlugin` does. A request is kept nowhere, and makes no destination. */
export class StatisticsRequests {
  readonly #parts: Parts;
  #underWay = 0;
  readonly #setStep: (step: Rewrite | undefined) => void;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#setStep = parts.pipeline.stages.rewrite.addPlace();
  }

  applySettings(): void {
    const isOn = this.#parts.config.settings.statisticsRequests !== undefined;
    this.#setStep(isOn ? (sent, sender) => this.#take(sent, sender) : undefined);
  }

  #take(request: Unrouted, sender: Actor): typeof TAKEN | undefined {
    const { access, addressing, jobs } = this.#parts;
    const { destination } = request.message;
    const headers = isStatisticsName(destination) ? headersOf(request.message) : NO_HEADERS;
    if (headers.replyTo === undefined) return undefined;
    access.require(sender, "write", destination);
    addressing.checkWritable(sender, headers.replyTo);
    if (this.#underWay >= MAX_UNDER_WAY) {
      throw new RefusalError("limit-exceeded", `At most ${MAX_UNDER_WAY} statistics requests may be under way at once`);
    }
    const job = this.#answer(request, headers);
    this.#underWay++;
    jobs.start(job, () => this.#underWay--);
    return TAKEN;
  }

  /** It may refuse, but the job that it returns may not. */
  #answer({ alsoTo = [], message: { destination } }: Unrouted, headers: Headers): Job {
    const { brokerId, config, reports } = this.#parts;
    const { kind, name } = destination;
    const send: Reply = (figures) => this.#send(headers, figures);
    const reply: Reply = (figures) => send({ brokerName: config.settings.brokerName, brokerId, ...figures });
    if (name.startsWith(ABOUT_BROKER)) return this.#aboutBroker(headers.properties.has(RESET), reply);
    if (!name.startsWith(ABOUT_DESTINATIONS)) return reports.aboutConsumers(reply);
    const asked = name.slice(ABOUT_DESTINATIONS.length).replace(/^\./, "");
    const patterns = [Destination.named(kind, asked.replace(END_WITH_NULL, "")), ...alsoTo];
    const endsWithEmpty = asked.includes(END_WITH_NULL) || headers.properties.has(END_WITH_NULL);
    return (function* (): Job {
      for (const pattern of patterns)
        yield* reports.aboutDestinations(pattern, headers.properties.has(INCLUDE_OLDEST), reply);
      if (endsWithEmpty) yield* send({});
    })();
  }

  *#aboutBroker(resets: boolean, reply: Reply): Job {
    const { config, reports } = this.#parts;
    yield* reply({ ...config.settings.statisticsRequests?.brokerFacts, ...(yield* reports.aboutBroker(resets)) });
  }

  *#send({ correlationId, replyTo }: Headers, figures: Figures): Job {
    const { addressing, clock, jobs, pipeline, pressure } = this.#parts;
    const destination = replyTo as Destination;
    const message = new Message({
      ...encodeContent(
        { ...NO_HEADERS, type: "Advisory", correlationId },
        { kind: "map", entries: new Map(Object.entries(figures)) },
      ),
      destination,
      persistence: Persistence.none,
      timestamp: clock.now(),
    });
    const resistance = (): Resistance | undefined => pressure.on(message, addressing.routeForAccepted([destination]));
    while (resistance() === "busy") yield (resume) => pressure.whenLessBusy(resume);
    if (resistance() === undefined) pipeline.release(message, [destination]);
    else pipeline.countUndeliverable(message);
    jobs.charge(16);
  }
}
