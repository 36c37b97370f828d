import { isUtf8 } from "node:buffer";
import {
  codecFor,
  type Destination,
  type Details,
  type Message,
  type Qos,
  RefusalError,
  readPlainBody,
  type Send,
} from "@ferrymq/commands";
import type { EntryState } from "@ferrymq/store/contract";
import type { Backlog } from "../backlog/backlog.ts";
import type { Backlogs } from "../backlog/backlogs.ts";
import type { Configuration } from "../kernel/configuration.ts";
import { Hook } from "../kernel/hook.ts";
import type { Sequencer } from "../kernel/sequencer.ts";
import type { UnitOfWork } from "../kernel/unit-of-work.ts";
import type { Actor } from "./access.ts";
import type { Addressing } from "./addressing.ts";
import type { Route } from "./destination.ts";
import type { FanOut } from "./fan-out.ts";
import { type Publication, type Stages, TAKEN, Trait, traitsOfMessage, traitsOfSend } from "./stages.ts";

interface Parts {
  readonly addressing: Addressing;
  readonly backlogs: Backlogs;
  readonly config: Configuration;
  readonly fanOut: FanOut;
  readonly sequencer: Sequencer;
  readonly stages: Stages;
  readonly work: UnitOfWork;
}

/** The one way into the backlogs, for a client's send, a commit, the scheduler, a will, a link and an operator. */
export class Pipeline {
  readonly stages: Stages;
  /** A message gets a new sequence as it enters one backlog. `publishedAs` is the one that it was routed under here. */
  readonly renumbering = new Hook<[message: Message, backlog: Backlog, publishedAs: number | undefined]>();
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.stages = parts.stages;
  }

  /** For a message that can still be refused. Returns false if nobody wanted it. */
  submit(sender: Actor, sent: Message, route: Route, send?: Send): boolean {
    const message = this.#needsAnnotating(route) ? this.#annotate(sender, sent, route) : sent;
    const traits = traitsOfMessage(message) | (route.isRequest ? Trait.request : 0) | (send ? traitsOfSend(send) : 0);
    if (traits === 0) return this.#publish(message, route, sender, send);
    return this.#runStages(traits, { message, route, sender, send }, sender);
  }

  /** For a client that is not there to be told of a refusal. */
  submitOnBehalfOf(sender: Actor, message: Message): void {
    const { addressing } = this.#parts;
    try {
      const sent = this.stages.rewrite.run({ message }, sender, undefined);
      if (sent !== TAKEN) this.submit(sender, sent.message, addressing.routeForSent(sender, sent));
    } catch (error) {
      if (!(error instanceof RefusalError)) throw error;
      this.countUndeliverable(message);
    }
  }

  /** For a message that was accepted earlier and can no longer be refused. Its temporary destination may have gone. */
  release(message: Message, names: readonly Destination[], sender?: Actor): void {
    const route = this.#parts.addressing.routeForAccepted(names);
    if (route.named.length === 0) {
      this.countUndeliverable(message);
      return;
    }
    const isDeferred = this.stages.defer.run(traitsOfMessage(message), { message, route, sender, send: undefined });
    if (!isDeferred) this.#parts.fanOut.publish(message, route, sender);
  }

  /** For a message whose routing is done: on another broker, or before it became a dead letter. */
  releaseInto(backlog: Backlog, message: Message, qos: Qos, history: EntryState = 0): void {
    if (this.renumbering.isWatched) this.renumbering.emit(message, backlog, undefined);
    backlog.add(this.#parts.sequencer.stamp(message), qos, history);
  }

  /** For a message that was published here, and has been held back for this backlog. */
  releaseHeld(backlog: Backlog, held: Message, qos: Qos): void {
    const message = held.with({});
    this.renumbering.emit(message, backlog, held.sequence);
    backlog.add(this.#parts.sequencer.stamp(message), qos);
  }

  countUndeliverable(message: Message): void {
    this.#parts.backlogs.countUndeliverable(message);
  }

  #runStages(traits: number, publication: Publication, sender: Actor): boolean {
    const { stages } = this;
    const { message, route, send } = publication;
    stages.check.run(traits, publication);
    if (stages.intercept.run(traits, publication)) return true;
    stages.accept.run(traits, publication);
    if (stages.defer.run(traits, publication)) return true;
    const isWanted = this.#publish(message, publication.route, sender, send);
    return isWanted || publication.route.targets.length < route.targets.length;
  }

  #publish(message: Message, route: Route, sender: Actor, send: Send | undefined): boolean {
    if (send !== undefined) this.#parts.work.expectOnly(message);
    return this.#parts.fanOut.publish(message, route, sender);
  }

  #needsAnnotating({ named }: Route): boolean {
    return this.#parts.config.settings.populateJMSXUserID || named.length > 1 || named[0].policy.bytesAsText;
  }

  #annotate({ principal }: Actor, message: Message, route: Route): Message {
    const { populateJMSXUserID } = this.#parts.config.settings;
    const isList = route.named.length > 1;
    const { bytesAsText } = route.named[0].policy;
    const added: Details = {
      ...(populateJMSXUserID && !principal.anonymous && !principal.isBroker ? { user: principal.name } : {}),
      ...(isList ? { originalDestinations: route.named.map(({ name }) => name) } : {}),
    };
    return message.with({
      details: Object.keys(added).length > 0 ? { ...message.details, ...added } : message.details,
      bodyKind: bytesAsText && isPlainUtf8(message) ? "text" : message.bodyKind,
    });
  }
}

/** Only a body that its encoding leaves bare can change its kind without being written again. */
function isPlainUtf8(message: Message): boolean {
  return message.bodyKind === "bytes" && codecFor(message.encoding).readBody === readPlainBody && isUtf8(message.body);
}
