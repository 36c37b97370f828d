import { type Credentials, type Protocol, RefusalError, startsWithMagic } from "@ferrymq/commands";
import { FencedError } from "@ferrymq/store";
import type { Candidate } from "./candidate.ts";
import { MAGIC } from "./link/frames.ts";
import { type Description, LinkError, type Standing } from "./link/messages.ts";
import type { Contact, UserCheck } from "./replication/contacts.ts";
import { release } from "./replication/follower.ts";
import type { Roster } from "./replication/master.ts";
import { Replica, type ReplicaOptions } from "./replication/replica.ts";
import type { Role } from "./role.ts";
import type { Term } from "./term.ts";

const RETRY_MS = 250;
/** Wrong passwords are not tried as eagerly. */
const RETRY_WITH_PASSWORD_MS = 1000;

export interface PairOptions extends ReplicaOptions {
  /** What a copy that has been neither starts as. */
  readonly initialRole: "master" | "slave";
  /** The other broker's replication port. Without it, the one that it named when they last met. */
  readonly peer?: string;
  /** A master's messaging listener, and a login there. */
  readonly masterConnector?: { readonly address: string; readonly credentials: Credentials };
}

const NEVER_PROMOTED: Partial<Record<Standing, string>> = {
  new: "This broker has no copy of the store yet",
  stale: "This broker's copy is stale: its master may have confirmed messages that it lacks",
  clearing: "This broker's copy is incomplete",
  incomplete: "This broker's copy is incomplete",
};

/**
 * Two brokers with nobody to ask. Neither can tell a dead peer from a cut link, so the same side always yields: a
 * slave that loses a live in-step link takes over, and its master stops serving until it hears from that slave.
 */
export class PairCandidate implements Candidate {
  readonly mode = "pair";
  readonly #options: PairOptions;
  readonly #replica: Replica;
  /** The epoch in which the operator or the slave said that this broker is the only one that can be master. */
  #freedInEpoch: number | undefined;
  /** As of the last try, if it answered. */
  #peer: Description | undefined;

  constructor(options: PairOptions) {
    this.#options = options;
    this.#replica = new Replica(options);
    this.#replica.wantsToLead = () => this.#mayLeadUnasked;
    this.#replica.onReleased = (peer) => {
      const { standing, partner } = this.#replica.copy.state;
      if (standing === "paired" && partner === peer.id) this.#free();
    };
  }

  get role(): Role {
    return this.#replica.role;
  }

  /** Lets a slave's `masterConnector` in through a messaging listener. */
  protocol(checkUser: UserCheck): Protocol {
    return {
      name: "replication",
      subprotocols: [],
      prefersText: false,
      recognizes: (firstBytes) => startsWithMagic(firstBytes, MAGIC),
      accept: (pipe) => this.#replica.contacts.accept(pipe, checkUser),
    };
  }

  win(): Promise<Term | undefined> {
    return this.#replica.campaign(() => this.#step());
  }

  async promote(): Promise<void> {
    const replica = this.#replica;
    if (replica.role.kind === "master") return;
    const problem = this.#obstacleToPromotion();
    if (problem !== undefined) throw new RefusalError("invalid-command", problem);
    replica.options.log.warn({}, "Promoting this broker, on the operator's word that the other is stopped");
    // One that only waits for a slave already has its epoch, and must yield to that slave like any other master.
    if (replica.master === undefined || replica.master.end !== undefined) this.#free();
    await replica.promotion().finally(() => {
      this.#freedInEpoch = undefined;
    });
  }

  close(): Promise<void> {
    return this.#replica.close();
  }

  get #isFreed(): boolean {
    return this.#freedInEpoch === this.#replica.copy.state.epoch;
  }

  get #mayLeadUnasked(): boolean {
    const { standing } = this.#replica.copy.state;
    return standing === "alone" || (standing === "new" && this.#options.initialRole === "master");
  }

  #free(): void {
    this.#freedInEpoch = this.#replica.copy.state.epoch;
    this.#replica.changes.notify();
  }

  #obstacleToPromotion(): string | undefined {
    const { copy, follower, master, role } = this.#replica;
    if (role.kind === "starting" || role.kind === "stopped") return "This broker is starting or stopping";
    if (follower !== undefined || this.#peer?.mastery === "held") return "The other broker is running, and is master";
    if (master !== undefined && master.end === undefined) return undefined;
    if ((this.#peer?.epoch ?? 0) > copy.state.epoch) return "The other broker is running, and has a newer copy";
    return NEVER_PROMOTED[copy.state.standing];
  }

  async #step(): Promise<Term | "stop" | undefined> {
    const replica = this.#replica;
    if (this.#isFreed) return this.#lead();
    const contact = await this.#reachPeer();
    const peer = typeof contact === "string" ? undefined : contact.peer;
    this.#peer = peer;
    // An operator's word that came while the other broker was answering is already out of date.
    if (peer?.mastery === "held") this.#freedInEpoch = undefined;

    if (typeof contact === "string") {
      if (this.#mayLeadUnasked && !replica.isClosed) return this.#lead();
      replica.standBy(`${this.#predicament()}. ${contact}`);
    } else if (contact.peer.id === replica.copy.state.id) {
      await replica.yieldToTwin(contact);
    } else if (contact.peer.mastery === "held") {
      const objection = replica.objectionTo(contact.peer);
      if (objection !== undefined) replica.standBy(objection);
      else if (await replica.follow(contact)) return this.#takeOver();
      this.#peer = objection === undefined ? undefined : peer;
    } else if (this.#isOwedTo(contact.peer)) {
      await release(contact.channel, replica.copy, replica.options.timeoutMs);
      // So is one that came during the release: the other broker is about to be master.
      this.#freedInEpoch = undefined;
    } else if (this.#mayLeadUnasked && this.#outranks(contact.peer)) {
      contact.channel.close("it is not master");
      return this.#lead();
    } else {
      replica.standBy(`${this.#predicament()}. The other broker, ${contact.peer.name}, is running but is not master`);
    }
    if (typeof contact !== "string") contact.channel.close("there is nothing more to say");
    const delayMs = this.#options.masterConnector === undefined ? RETRY_MS : RETRY_WITH_PASSWORD_MS;
    await replica.pause(delayMs, () => this.#isFreed);
    return undefined;
  }

  /** Resolves to the first address that answers, or to why none did. */
  async #reachPeer(): Promise<Contact | string> {
    const { masterConnector, peer = this.#replica.copy.state.peer } = this.#options;
    const ways = [masterConnector, peer === undefined ? undefined : { address: peer, credentials: undefined }];
    const failures: string[] = [];
    for (const way of ways) {
      if (way === undefined) continue;
      try {
        return await this.#replica.contacts.dial(way.address, way.credentials);
      } catch (error) {
        if (!(error instanceof LinkError)) throw error;
        failures.push(`No link to ${way.address}: ${error.message}`);
      }
    }
    return failures.length === 0 ? "It knows of no other broker" : failures.join(". ");
  }

  /** Whether that broker is this one's master, waiting to hear that its slave has not taken over. */
  #isOwedTo(peer: Description): boolean {
    const { state, whole, storeId } = this.#replica.copy;
    const isMyMaster = peer.standing === "paired" && peer.partner === state.id && peer.epoch >= state.epoch;
    // A slave may be one unconfirmed batch ahead. Any more, and the master's disk has gone back in time.
    const lacksNothing = peer.position >= (whole?.recent.head.position ?? 0) - 1;
    const isSameStore = storeId === undefined || peer.storeId === undefined || storeId === peer.storeId;
    return isMyMaster && lacksNothing && isSameStore && state.standing !== "alone" && state.standing !== "paired";
  }

  /** Of two brokers that are not master, whether this one should be. */
  #outranks(peer: Description): boolean {
    const { state, storeId } = this.#replica.copy;
    if (storeId === undefined && peer.storeId !== undefined) return false;
    if (peer.epoch !== state.epoch) return state.epoch > peer.epoch;
    if (storeId !== undefined && peer.storeId === undefined) return true;
    // This broker does not remember that slave, so its disk has gone back in time.
    if (peer.standing === "in-step" && peer.storeId === storeId) return false;
    return peer.mastery !== "wanted" || state.id > peer.id;
  }

  #predicament(): string {
    const { standing } = this.#replica.copy.state;
    const remedy = 'if the other broker is stopped, run "ferrymq ha promote"';
    if (standing === "paired") return `This broker was master, and its slave may have taken over: ${remedy}`;
    if (standing === "in-step") return `This broker was a slave, and does not take over at its start: ${remedy}`;
    return NEVER_PROMOTED[standing] ?? "The other broker has a newer copy";
  }

  async #takeOver(): Promise<Term | "stop" | undefined> {
    const { shutdownOnMasterFailure, log } = this.#options;
    if (this.#replica.isClosed) return undefined;
    if (!shutdownOnMasterFailure) return this.#lead();
    log.warn({}, "The master has gone, and shutdownOnMasterFailure is set");
    return "stop";
  }

  async #lead(): Promise<Term | undefined> {
    const { copy } = this.#replica;
    const { standing, epoch: seen } = copy.state;
    // One broker has the odd epochs and the other the even ones, so that no epoch ever has two masters.
    const step = standing === "alone" || standing === "paired" ? 2 : 1;
    const epoch = copy.nextEpoch(seen + step);
    await copy.save({ epoch, standing: "alone" });
    this.#peer = undefined;
    return this.#replica.lead(epoch, this.#roster());
  }

  #roster(): Roster {
    const { copy } = this.#replica;
    return {
      maxSlaves: 1,
      admit: (slave) => copy.save({ standing: "paired", partner: slave.id, peer: slave.address }),
      async dismiss(slave, hasLeft) {
        if (!hasLeft) throw new FencedError(`The link to the slave, ${slave.name}, is lost, so it may have taken over`);
        await copy.save({ standing: "alone" });
      },
      resign: async () => {},
    };
  }
}
