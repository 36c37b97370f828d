import type { Credentials, Peer, Pipe, PipeHandler } from "@ferrymq/commands";
import { Channel } from "../link/channel.ts";
import { answerLogin, type Door, logInByKey, logInByPassword, newToken } from "../link/login.ts";
import { type Description, LinkError } from "../link/messages.ts";
import { hostOf, withHost } from "../link/network.ts";
import type { Copy } from "./copy.ts";
import type { Master } from "./master.ts";
import type { ReplicaOptions } from "./options.ts";

/** A link to another broker that has logged in and described itself. */
export interface PeerLink {
  readonly channel: Channel;
  readonly peer: Description;
}

/** Rejects, with the reason, unless this user may replicate. */
export type UserCheck = (credentials: Credentials, peer: Peer) => Promise<void>;

/** The broker whose links these are. */
export interface PeerHost {
  readonly address: string;
  readonly isClosed: boolean;
  readonly liveMaster: Master | undefined;
  wantsToLead(): boolean;
  onCalled(peer: Description): void;
  onReleased(peer: Description): void;
}

/** Opens links to other brokers, whichever side dials: each logs in, and then describes itself. */
export class Peers {
  /** Set where a broker may log in with a user's password, as a `masterConnector` does. */
  checkUser: UserCheck | undefined;
  readonly #options: ReplicaOptions;
  readonly #copy: Copy;
  readonly #host: PeerHost;
  readonly #run = newToken();
  readonly #channels = new Set<Channel>();
  #lastRefusal = "";

  constructor(options: ReplicaOptions, copy: Copy, host: PeerHost) {
    this.#options = options;
    this.#copy = copy;
    this.#host = host;
  }

  /** Logs in with the credentials, or else with a shared key. Rejects with a `LinkError`. */
  async dial(address: string, credentials?: Credentials): Promise<PeerLink> {
    const copy = this.#copy;
    let opened: Channel | undefined;
    await this.#options.network.dial(address, (pipe) => {
      opened = this.#newChannel(pipe);
      return opened;
    });
    const channel = opened as Channel;
    if (credentials === undefined) {
      await logInByKey(channel, this.#keys);
    } else {
      const key = await logInByPassword(channel, credentials);
      if (key !== copy.state.key) await copy.save({ key });
    }
    return { channel, peer: await this.#introduce(channel, hostOf(address)) };
  }

  /** Serves a connection to the replication port. */
  accept(pipe: Pipe): PipeHandler {
    // A master that has lost its directory has lost the key too, and its former slave has only a password left.
    const hasMetNobody = this.#copy.state.peer === undefined;
    return this.#serve(pipe, { keys: this.#keys, admitUser: hasMetNobody ? this.#userLogin(pipe) : undefined });
  }

  /** Serves a broker that has connected to a messaging listener. */
  acceptOnListener(pipe: Pipe): PipeHandler {
    return this.#serve(pipe, { keys: [], admitUser: this.#userLogin(pipe) });
  }

  closeAll(): void {
    for (const channel of this.#channels) channel.close("this broker is stopping");
  }

  #userLogin(pipe: Pipe): Door["admitUser"] {
    const { checkUser } = this;
    const copy = this.#copy;
    if (checkUser === undefined) return undefined;
    return async (credentials) => {
      await checkUser(credentials, pipe.peer);
      if (copy.state.key === undefined) await copy.save({ key: newToken() });
      return copy.state.key as string;
    };
  }

  #serve(pipe: Pipe, door: Door): PipeHandler {
    const channel = this.#newChannel(pipe);
    this.#answer(channel, door).catch((error: Error) => {
      channel.close(error.message);
      if (!(error instanceof LinkError)) this.#options.log.error({ err: error }, "A replication link failed");
    });
    return channel;
  }

  get #keys(): string[] {
    return [this.#options.secret, this.#copy.state.key].filter((key) => key !== undefined);
  }

  #newChannel(pipe: Pipe): Channel {
    const channel = new Channel(pipe, this.#options.clock);
    for (const earlier of this.#channels) if (earlier.end !== undefined) this.#channels.delete(earlier);
    this.#channels.add(channel);
    if (this.#host.isClosed) channel.close("this broker is stopping");
    return channel;
  }

  async #introduce(channel: Channel, host: string): Promise<Description> {
    const options = this.#options;
    const { address, liveMaster } = this.#host;
    const { state, current, storeId } = this.#copy;
    const { id, standing, epoch, partner } = state;
    const wish = this.#host.wantsToLead() ? "wanted" : "none";
    const description: Description = {
      ...{ id, standing, epoch, partner, run: this.#run, name: options.name, address },
      storeId: liveMaster === undefined ? storeId : current?.storeId,
      position: current?.recent.head.position ?? 0,
      mastery: liveMaster === undefined ? wish : "held",
    };
    channel.keepAlive(options.timeoutMs);
    channel.send({ kind: "description", description });
    const { description: peer } = await channel.expect("description");
    if (peer.run === this.#run) throw channel.refuse("it is this broker itself");
    return { ...peer, address: withHost(peer.address, host) };
  }

  async #answer(channel: Channel, door: Door): Promise<void> {
    const copy = this.#copy;
    const { address } = channel.pipe.peer;
    await answerLogin(channel, door).catch((error: Error) => {
      // A broker with the wrong secret tries again and again.
      const refusal = `${address} ${error.message}`;
      if (refusal !== this.#lastRefusal) {
        this.#options.log.warn({ address, reason: error.message }, "A broker could not log in to replicate");
      }
      this.#lastRefusal = refusal;
      throw error;
    });
    // The peer's request counts only if this broker still has the role that it described.
    const master = this.#host.liveMaster;
    const { epoch } = copy.state;
    const peer = await this.#introduce(channel, address);
    this.#host.onCalled(peer);
    const request = await channel.expect("follow", "leave");
    if (request.kind === "follow" && master !== undefined) return master.feed(channel, peer, request.last);
    if (request.kind === "leave" && master === undefined && epoch === copy.state.epoch) this.#host.onReleased(peer);
    channel.close("it has been heard");
  }
}
