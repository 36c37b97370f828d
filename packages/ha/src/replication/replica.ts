import {
  type Clock,
  type Credentials,
  type Log,
  type Peer,
  type Pipe,
  type PipeHandler,
  RefusalError,
} from "@ferrymq/commands";
import { FencedError } from "@ferrymq/store";
import { Changes } from "../changes.ts";
import { Channel } from "../link/channel.ts";
import { answerLogin, type Door, logInByKey, logInByPassword, newToken } from "../link/login.ts";
import { type Description, LinkError } from "../link/messages.ts";
import { hostOf, type Network, withHost } from "../link/network.ts";
import type { Role } from "../role.ts";
import type { Term } from "../term.ts";
import { Copy, type CopyOptions, type Whole } from "./copy.ts";
import { Follower } from "./follower.ts";
import { Master, type Roster } from "./master.ts";

const STOP_DEADLINE_MS = 15_000;
const PROMOTION_DEADLINE_MS = 15_000;

export interface ReplicaOptions {
  /** The broker's, for logs and status. */
  readonly name: string;
  readonly copy: CopyOptions;
  readonly network: Network;
  /** What the brokers prove to each other. It may be empty only where no other machine can connect. */
  readonly secret: string | undefined;
  /** This much silence ends a link. */
  readonly timeoutMs: number;
  /** Until it has first served or followed, a master serves only once a slave is in step. */
  readonly waitForSlave: boolean;
  /** A slave stops where it would have taken over. */
  readonly shutdownOnMasterFailure: boolean;
  readonly clock: Clock;
  readonly log: Log;
}

/** Another broker that has proved itself and said what it is. */
export interface Contact {
  readonly channel: Channel;
  readonly peer: Description;
}

/** Rejects, with the reason, unless this user may replicate. */
export type UserCheck = (credentials: Credentials, peer: Peer) => Promise<void>;

/** All that both ways of replicating share: the copy, the port, and being master or slave. It decides neither. */
export class Replica {
  readonly options: ReplicaOptions;
  readonly copy: Copy;
  readonly changes: Changes;
  address = "";
  isClosed = false;
  /** Tells others that it is about to be master. */
  wantsToLead: () => boolean = () => false;
  /** A broker that is not master was told by this one that it will not take over. */
  onReleased: (peer: Description) => void = () => {};
  master: Master | undefined;
  follower: Follower | undefined;
  readonly #run = newToken();
  readonly #channels = new Set<Channel>();
  #opening: Promise<void> | undefined;
  #closing: Promise<void> | undefined;
  #fault: Error | undefined;
  #isCampaigning = false;
  #reason: string | undefined;
  #awaitsSlave: boolean;
  #lastRefusal = "";

  constructor(options: ReplicaOptions) {
    this.options = options;
    this.copy = new Copy(options.copy, (error) => this.#fail(error));
    this.changes = new Changes(options.clock);
    this.#awaitsSlave = options.waitForSlave;
  }

  get role(): Role {
    const { follower } = this;
    const master = this.#liveMaster;
    if (this.isClosed) return { kind: "stopped" };
    if (master !== undefined && !this.#awaitsSlave)
      return { kind: "master", epoch: master.epoch, slaves: master.slaves };
    if (follower !== undefined) {
      return { kind: "slave", master: follower.master.name, state: follower.state, epoch: follower.master.epoch };
    }
    if (this.#reason === undefined) return { kind: "starting" };
    return { kind: "standby", reason: this.#reason, epoch: this.copy.state.epoch };
  }

  /** Repeats a step until it gives a term, or this replica is closed or told to stop. Rejects if its disk fails. */
  async campaign(step: () => Promise<Term | "stop" | undefined>): Promise<Term | undefined> {
    if (this.#fault !== undefined) throw this.#fault;
    if (this.isClosed) return undefined;
    this.#isCampaigning = true;
    try {
      this.#opening ??= this.#open();
      await this.#opening;
      while (!this.isClosed) {
        await this.master?.settled();
        this.master = undefined;
        const outcome = await step();
        if (outcome !== undefined) return outcome === "stop" ? undefined : outcome;
      }
      if (this.#fault !== undefined) throw this.#fault;
      return undefined;
    } finally {
      this.#isCampaigning = false;
      this.changes.notify();
    }
  }

  /** Says what it waits for; in the log, once. */
  standBy(reason: string): void {
    if (reason !== this.#reason && !this.isClosed) this.options.log.info({ reason }, "Waiting as a standby");
    this.#reason = reason;
  }

  async pause(delayMs: number, isCutShort: () => boolean = () => false): Promise<void> {
    await this.changes.until(() => this.isClosed || isCutShort(), delayMs);
  }

  /** With credentials, the address is that of a master's messaging listener. Rejects with a `LinkError`. */
  async contact(address: string, credentials?: Credentials): Promise<Contact> {
    let opened: Channel | undefined;
    await this.options.network.dial(address, (pipe) => {
      opened = this.#newChannel(pipe);
      return opened;
    });
    const channel = opened as Channel;
    if (credentials === undefined) {
      await logInByKey(channel, this.#keys);
    } else {
      const key = await logInByPassword(channel, credentials);
      if (key !== this.copy.state.key) await this.copy.save({ key });
    }
    return { channel, peer: await this.#introduce(channel, hostOf(address)) };
  }

  /** Why this copy must not be made the same as that master's, if it must not. */
  objectionTo(master: Description): string | undefined {
    const { storeId, state, directory } = this.copy;
    if (storeId !== undefined && storeId !== master.storeId) {
      return `The master, ${master.name}, has another store than this broker. To give up this one, move ${directory.path} away`;
    }
    if (master.epoch >= state.epoch) return undefined;
    return `The master, ${master.name}, is in epoch ${master.epoch}, but this copy has seen epoch ${state.epoch}`;
  }

  /** The other broker has this copy's id: one was started on a copy of the other's directory, standing and all. */
  async yieldToTwin({ channel, peer }: Contact): Promise<void> {
    const { copy } = this;
    channel.close("it has the same id");
    const reason = `This broker and ${peer.name} were started on copies of one directory`;
    if (peer.mastery !== "held" || peer.epoch < copy.state.epoch) {
      return this.standBy(`${reason}. Stop the one with the older copy, and move its journal directory away`);
    }
    this.options.log.warn({ master: peer.name }, `${reason}. That one is master, so this one takes a new copy`);
    // Both may have led the same epoch, so nothing shows how far their journals agree.
    await copy.beginReplacing(true);
    await copy.save({ id: newToken(), partner: undefined });
  }

  /** Resolves when the link has ended, to whether this copy was in step then. */
  async follow({ channel, peer }: Contact): Promise<boolean> {
    if (this.isClosed) return false;
    const follower = new Follower(channel, peer, this.copy, this.options.log);
    this.follower = follower;
    this.#awaitsSlave = false;
    try {
      return await follower.run();
    } finally {
      this.follower = undefined;
      this.#reason = `The link to the master, ${peer.name}, is lost: ${follower.loss}`;
    }
  }

  /** The epoch is already this broker's. Resolves to undefined if the term ends before it may serve. */
  async lead(epoch: number, roster: Roster): Promise<Term | undefined> {
    const { timeoutMs, clock, log } = this.options;
    const master = new Master({
      whole: this.copy.whole as Whole,
      epoch,
      roster,
      changes: this.changes,
      timeoutMs,
      clock,
      log,
    });
    this.master = master;
    log.info({ epoch }, "This broker is master");
    if (this.isClosed) master.abdicate(new FencedError("The broker is stopping"));
    if (this.#awaitsSlave) {
      this.standBy("It is master, and waits for a slave to be in step");
      await this.changes.until(() => master.end !== undefined || master.isProtected || !this.#awaitsSlave);
    }
    if (master.end !== undefined) {
      await master.term.close();
      if (!(master.end instanceof FencedError)) throw master.end;
      return undefined;
    }
    this.#awaitsSlave = false;
    this.#reason = undefined;
    this.changes.notify();
    return master.term;
  }

  /** After an operator's promotion: waits for no slave, and resolves once this broker is master. */
  async promotion(): Promise<void> {
    this.#awaitsSlave = false;
    this.changes.notify();
    await this.changes.until(() => this.isClosed || this.role.kind === "master", PROMOTION_DEADLINE_MS);
    if (this.role.kind !== "master") throw new RefusalError("unavailable", "This broker has not become master");
  }

  /** Serves a connection from another broker. With `checkUser`, it came to a messaging listener. */
  accept(pipe: Pipe, checkUser?: UserCheck): PipeHandler {
    const channel = this.#newChannel(pipe);
    const admitUser = async (credentials: Credentials): Promise<string> => {
      await checkUser?.(credentials, pipe.peer);
      if (this.copy.state.key === undefined) await this.copy.save({ key: newToken() });
      return this.copy.state.key as string;
    };
    const door = checkUser === undefined ? { keys: this.#keys } : { keys: [], admitUser };
    this.#answer(channel, door).catch((error: Error) => {
      channel.close(error.message);
      if (!(error instanceof LinkError)) this.options.log.error({ err: error }, "A replication link failed");
    });
    return channel;
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  get #liveMaster(): Master | undefined {
    return this.master?.end === undefined ? this.master : undefined;
  }

  get #keys(): string[] {
    return [this.options.secret, this.copy.state.key].filter((key) => key !== undefined);
  }

  /** A slave leaves as at a clean stop, so that it does not take over and its master can carry on. */
  #fail(fault: Error): void {
    this.#fault ??= fault;
    if (this.#liveMaster !== undefined) this.#liveMaster.abdicate(fault);
    // Whoever closes the candidate afterwards is told of any failure.
    else this.close().catch(() => {});
  }

  async #open(): Promise<void> {
    await this.copy.open();
    this.address = await this.options.network.listen((pipe) => this.accept(pipe));
  }

  #newChannel(pipe: Pipe): Channel {
    const channel = new Channel(pipe, this.options.clock);
    for (const earlier of this.#channels) if (earlier.end !== undefined) this.#channels.delete(earlier);
    this.#channels.add(channel);
    if (this.isClosed) channel.close("this broker is stopping");
    return channel;
  }

  async #introduce(channel: Channel, host: string): Promise<Description> {
    const { state, whole, storeId } = this.copy;
    const { id, standing, epoch, partner } = state;
    const wish = this.wantsToLead() ? "wanted" : "none";
    const description: Description = {
      ...{ id, standing, epoch, partner, run: this.#run, name: this.options.name, address: this.address },
      storeId: this.#liveMaster === undefined ? storeId : whole?.storeId,
      position: whole?.recent.head.position ?? 0,
      mastery: this.#liveMaster === undefined ? wish : "held",
    };
    channel.keepAlive(this.options.timeoutMs);
    channel.send({ kind: "description", description });
    const { description: peer } = await channel.expect("description");
    if (peer.run === this.#run) throw channel.refuse("it is this broker itself");
    return { ...peer, address: withHost(peer.address, host) };
  }

  async #answer(channel: Channel, door: Door): Promise<void> {
    const { address } = channel.pipe.peer;
    await answerLogin(channel, door).catch((error: Error) => {
      // A broker with the wrong secret tries again and again.
      const refusal = `${address} ${error.message}`;
      if (refusal !== this.#lastRefusal)
        this.options.log.warn({ address, reason: error.message }, "A broker could not log in to replicate");
      this.#lastRefusal = refusal;
      throw error;
    });
    // What the peer asks for is granted only in the role that it was told of.
    const master = this.#liveMaster;
    const { epoch } = this.copy.state;
    const peer = await this.#introduce(channel, address);
    const request = await channel.expect("follow", "leave");
    if (request.kind === "follow" && master !== undefined) return master.feed(channel, peer, request.last);
    if (request.kind === "leave" && master === undefined && epoch === this.copy.state.epoch) this.onReleased(peer);
    channel.close("it has been heard");
  }

  async #close(): Promise<void> {
    this.isClosed = true;
    this.changes.notify();
    this.#liveMaster?.abdicate(new FencedError("The broker is stopping"));
    try {
      await this.#opening?.catch(() => {});
      await this.follower?.leave(this.options.timeoutMs);
    } finally {
      for (const channel of this.#channels) channel.close("this broker is stopping");
      await this.options.network.close();
      // A write may be waiting for disk space, and only closing the journal ends that.
      await this.changes.until(() => !this.#isCampaigning, STOP_DEADLINE_MS);
      await this.copy.close();
    }
  }
}
