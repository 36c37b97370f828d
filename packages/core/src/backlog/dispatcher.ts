import type { Message, Qos } from "@ferrymq/commands";
import type { Consumer } from "../clients/consumer.ts";
import { MessageGroups } from "../features/message-groups.ts";
import type { BatchNumber } from "../storage/batch-writer.ts";
import type { Task } from "../turns.ts";
import { Attachment } from "./attachment.ts";
import type { Backlog } from "./backlog.ts";
import { type Entry, MAX_ISOLATION_MS } from "./entry.ts";
import type { Lane } from "./lane.ts";
import type { Overflow } from "./overflow.ts";
import { Rota, type Tier } from "./rota.ts";

/** What came of looking in one lane for one consumer. */
type Look = "delivered" | "nothing" | "must-wait";

/** Hands a backlog's messages to its consumers. */
export class Dispatcher implements Task {
  readonly rota = new Rota();
  /** Made when the first message with a group comes to be dispatched. */
  groups: MessageGroups | undefined;
  readonly #backlog: Backlog;
  #waitingSuspect: Entry | undefined;
  #pauses = 0;
  #round = 0;
  #isScheduled = false;
  #awaitedBatch: BatchNumber = 0;

  constructor(backlog: Backlog) {
    this.#backlog = backlog;
  }

  get consumerCount(): number {
    return this.rota.members.length;
  }

  /** Whether it has a consumer other than a link to another broker. */
  get hasClients(): boolean {
    return this.rota.members.some(({ consumer }) => !consumer.isLink);
  }

  get isPaused(): boolean {
    return this.#pauses > 0;
  }

  attach(consumer: Consumer): void {
    const attachment = new Attachment(this.#backlog, consumer);
    this.rota.add(attachment, this.#backlog.owner.policy);
    consumer.sources.add(attachment);
    this.wake();
  }

  detach(attachment: Attachment): void {
    this.rota.remove(attachment, this.#backlog.owner.policy);
    attachment.consumer.sources.delete(attachment);
    if (this.groups?.releaseAll(attachment)) this.forgetPositions();
    this.wake();
  }

  /** Stops deliveries until the function that it returns is called. */
  pause(): () => void {
    this.#pauses++;
    return () => {
      this.#pauses--;
      this.wake();
    };
  }

  /** The hot path of a topic: a lone consumer that keeps up and settles nothing needs no entry. */
  passStraightOn(message: Message, qos: Qos): boolean {
    const { members } = this.rota;
    if (members.length !== 1 || this.#pauses > 0) return false;
    const { consumer } = members[0];
    if (!consumer.presettles(qos) || !consumer.canTake(qos) || !consumer.wants(message, 0)) return false;
    if (message.details.groupId !== undefined) return false;
    this.#backlog.countPassedOn(message);
    consumer.deliverPresettled(this.#backlog.owner.localize(message), qos);
    return true;
  }

  /** A consumer that has seen all of the overflow, and does not want this message, need not read it back. */
  beforePaging(lane: Lane, message: Message, history: number): void {
    // A selector may ask about failures, so a message that has some is judged when it is read.
    if (history !== 0) return;
    for (const attachment of this.rota.members) {
      if (!attachment.isChoosy) continue;
      const position = attachment.positionIn(lane);
      const hasSeenAll = position.scanned >= (lane.paged?.last ?? 0);
      if (hasSeenAll && !attachment.wants(this.#backlog.owner.localize(message), 0)) {
        position.scanned = message.sequence;
      }
    }
  }

  /** The entry was put into its window behind where some consumers had got to. */
  reconsider(entry: Entry): void {
    for (const attachment of this.rota.members) {
      if (!attachment.isChoosy) continue;
      const position = attachment.positionIn(entry.lane);
      position.passed = Math.min(position.passed, entry.message.sequence - 1);
    }
  }

  /** A link wants other messages than it did, so it looks again, and gives up the groups that it no longer serves. */
  reconsiderFor(attachment: Attachment): void {
    attachment.forgetPositions();
    if (this.groups === undefined) this.wake();
    else this.forgetPositions();
  }

  forgetPositions(): void {
    for (const attachment of this.rota.members) attachment.forgetPositions();
    this.wake();
  }

  hasNothingFor(attachment: Attachment): boolean {
    if (this.#backlog.waitingCount === 0) return true;
    return !this.#isScheduled && !attachment.isStarved && attachment.blockedInRound !== this.#round;
  }

  wake(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    this.#backlog.broker.turns.schedule(this);
  }

  run(): void {
    const { policy } = this.#backlog.owner;
    this.#isScheduled = false;
    this.#round++;
    if (this.#isDue) {
      for (const tier of this.rota.tiers(policy)) this.#serveTier(tier, policy.strictOrderDispatch);
      this.#afterServing();
    }
    this.#backlog.broker.consumers.checkDrains();
  }

  /** The consumer has room again. The others have had their turn at all that waits, however many they are. */
  resume(attachment: Attachment): void {
    const mayBeServed =
      attachment.consumer.sources.has(attachment) && (this.rota.exclusive ?? attachment) === attachment;
    attachment.blockedInRound = -1;
    if (!this.#isScheduled && mayBeServed && this.#isDue) {
      while (this.#backlog.waitingCount > 0 && this.#serve(attachment)) {}
      this.#afterServing();
    }
    this.#backlog.broker.consumers.checkDrains();
  }

  get #isDue(): boolean {
    return this.#backlog.waitingCount > 0 && this.#pauses === 0 && !this.#backlog.broker.isOutOfService;
  }

  #afterServing(): void {
    const backlog = this.#backlog;
    if (backlog.waitingCount === 0 || this.consumerCount === 0) return;
    backlog.owner.onLeftWaiting();
    for (const lane of backlog.lanes) {
      if (lane.paged !== undefined && backlog.wantsNextPage) lane.paged.load();
    }
  }

  /** Goes round the tier until each member in a row has taken nothing. */
  #serveTier(tier: Tier, fillOneFirst: boolean): void {
    const { members } = tier;
    let index = fillOneFirst ? 0 : tier.next;
    for (let misses = 0; misses < members.length && this.#backlog.waitingCount > 0; ) {
      const following = (index + 1) % members.length;
      if (this.#serve(members[index])) {
        misses = 0;
        tier.next = following;
        if (fillOneFirst) continue;
      } else {
        misses++;
      }
      index = following;
    }
  }

  #serve(attachment: Attachment): boolean {
    if (!attachment.consumer.hasRoom) {
      attachment.consumer.starve(attachment);
      return false;
    }
    for (const lane of this.#backlog.lanes) {
      const look = this.#lookIn(lane, attachment);
      if (look !== "nothing") return look === "delivered";
    }
    return false;
  }

  #lookIn(lane: Lane, attachment: Attachment): Look {
    const backlog = this.#backlog;
    const position = attachment.isChoosy ? attachment.positionIn(lane) : undefined;
    const { paged } = lane;
    // Beyond this, a message that the consumer wants may be on disk ahead of those in the window.
    const seenUpTo = paged === undefined ? Infinity : Math.max(paged.frontier, position?.scanned ?? 0);
    const hasSeenAll = paged === undefined || seenUpTo >= paged.last;

    let index = lane.indexAfter(position?.passed ?? 0);
    for (let entry = lane.window.at(index); entry !== undefined; entry = lane.window.at(index)) {
      if (!hasSeenAll && entry.message.sequence > seenUpTo) break;
      const dropReason = backlog.owner.screen(entry);
      if (dropReason !== undefined) {
        backlog.broker.deadLetters.dispose(backlog.take(lane.removeAt(index)), dropReason);
      } else if (position !== undefined && !attachment.wants(entry.message, entry.failures)) {
        position.passed = entry.message.sequence;
        index++;
      } else {
        return this.#offer(entry, index, attachment);
      }
    }
    if (hasSeenAll) return "nothing";
    if (position === undefined) paged.load();
    else this.#scan(lane, paged, attachment);
    attachment.blockedInRound = this.#round;
    return "must-wait";
  }

  #offer(entry: Entry, index: number, attachment: Attachment): Look {
    const backlog = this.#backlog;
    const { consumer } = attachment;
    const readyAt = entry.stored
      ? Math.max(entry.readyAt, backlog.sentMark.cover(entry.message.sequence))
      : entry.readyAt;
    if (readyAt > backlog.broker.store.durable) {
      this.#wakeWhenDurable(readyAt);
      attachment.blockedInRound = this.#round;
      return "must-wait";
    }
    if (!consumer.canTake(entry.qos) || (entry.suspect && this.#waitsToGoAlone(entry, consumer))) {
      consumer.starve(attachment);
      return "must-wait";
    }
    backlog.take(entry.lane.removeAt(index));
    if (entry.message.details.groupId !== undefined && backlog.owner.kind === "queue") {
      this.groups ??= new MessageGroups();
      if (this.groups.assign(attachment, entry.message) === "released-some") this.forgetPositions();
    }
    consumer.deliver(entry);
    return "delivered";
  }

  #waitsToGoAlone(suspect: Entry, consumer: Consumer): boolean {
    if (consumer.isEmptyHanded || consumer.isLink) return false;
    if (this.#waitingSuspect === suspect) return true;
    this.#waitingSuspect = suspect;
    this.#backlog.broker.turns.after(MAX_ISOLATION_MS, () => {
      if (this.#waitingSuspect === suspect) this.#waitingSuspect = undefined;
      suspect.suspect = false;
      this.wake();
    });
    return true;
  }

  /** Reads on from where the consumer has got to, and brings into the window only what it wants. */
  #scan(lane: Lane, paged: Overflow, attachment: Attachment): void {
    const position = attachment.positionIn(lane);
    if (position.isScanning) return;
    position.isScanning = true;
    paged.read(position.scanned, (entries, reached) => {
      position.isScanning = false;
      if (!attachment.consumer.isOpen || position !== attachment.positionIn(lane)) return;
      position.scanned = Math.max(position.scanned, reached);
      for (const entry of entries) {
        if (attachment.wants(entry.message, entry.failures)) lane.insert(paged.take(entry));
      }
    });
  }

  #wakeWhenDurable(batch: BatchNumber): void {
    if (this.#awaitedBatch === batch) return;
    this.#awaitedBatch = batch;
    this.#backlog.broker.store.whenDurable(batch, this);
  }
}
