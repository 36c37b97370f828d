import type { Credentials, Peer, Pipe, PipeHandler } from "@ferrymq/commands";
import { Channel } from "../link/channel.ts";
import { answerLogin, type Door, logInByKey, logInByPassword, newToken } from "../link/login.ts";
import { type Description, LinkError } from "../link/messages.ts";
import { hostOf, withHost } from "../link/network.ts";
import type { Replica } from "./replica.ts";

/** Another broker that has proved itself and said what it is. */
export interface Contact {
  readonly channel: Channel;
  readonly peer: Description;
}

/** Rejects, with the reason, unless this user may replicate. */
export type UserCheck = (credentials: Credentials, peer: Peer) => Promise<void>;

/** How a replica meets other brokers, whichever of them dials: each proves itself, and then says what it is. */
export class Contacts {
  readonly #replica: Replica;
  readonly #run = newToken();
  readonly #channels = new Set<Channel>();
  #lastRefusal = "";

  constructor(replica: Replica) {
    this.#replica = replica;
  }

  /** With credentials, the address is that of a master's messaging listener. Rejects with a `LinkError`. */
  async dial(address: string, credentials?: Credentials): Promise<Contact> {
    const { copy, options } = this.#replica;
    let opened: Channel | undefined;
    await options.network.dial(address, (pipe) => {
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

  /** Serves a connection from another broker. With `checkUser`, it came to a messaging listener. */
  accept(pipe: Pipe, checkUser?: UserCheck): PipeHandler {
    const { copy, options } = this.#replica;
    const channel = this.#newChannel(pipe);
    const admitUser = async (credentials: Credentials): Promise<string> => {
      await checkUser?.(credentials, pipe.peer);
      if (copy.state.key === undefined) await copy.save({ key: newToken() });
      return copy.state.key as string;
    };
    const door = checkUser === undefined ? { keys: this.#keys } : { keys: [], admitUser };
    this.#answer(channel, door).catch((error: Error) => {
      channel.close(error.message);
      if (!(error instanceof LinkError)) options.log.error({ err: error }, "A replication link failed");
    });
    return channel;
  }

  closeAll(): void {
    for (const channel of this.#channels) channel.close("this broker is stopping");
  }

  get #keys(): string[] {
    return [this.#replica.options.secret, this.#replica.copy.state.key].filter((key) => key !== undefined);
  }

  #newChannel(pipe: Pipe): Channel {
    const channel = new Channel(pipe, this.#replica.options.clock);
    for (const earlier of this.#channels) if (earlier.end !== undefined) this.#channels.delete(earlier);
    this.#channels.add(channel);
    if (this.#replica.isClosed) channel.close("this broker is stopping");
    return channel;
  }

  async #introduce(channel: Channel, host: string): Promise<Description> {
    const { address, copy, liveMaster, options } = this.#replica;
    const { state, whole, storeId } = copy;
    const { id, standing, epoch, partner } = state;
    const wish = this.#replica.wantsToLead() ? "wanted" : "none";
    const description: Description = {
      ...{ id, standing, epoch, partner, run: this.#run, name: options.name, address },
      storeId: liveMaster === undefined ? storeId : whole?.storeId,
      position: whole?.recent.head.position ?? 0,
      mastery: liveMaster === undefined ? wish : "held",
    };
    channel.keepAlive(options.timeoutMs);
    channel.send({ kind: "description", description });
    const { description: peer } = await channel.expect("description");
    if (peer.run === this.#run) throw channel.refuse("it is this broker itself");
    return { ...peer, address: withHost(peer.address, host) };
  }

  async #answer(channel: Channel, door: Door): Promise<void> {
    const { copy, options } = this.#replica;
    const { address } = channel.pipe.peer;
    await answerLogin(channel, door).catch((error: Error) => {
      // A broker with the wrong secret tries again and again.
      const refusal = `${address} ${error.message}`;
      if (refusal !== this.#lastRefusal) {
        options.log.warn({ address, reason: error.message }, "A broker could not log in to replicate");
      }
      this.#lastRefusal = refusal;
      throw error;
    });
    // What the peer asks for is granted only in the role that it was told of.
    const master = this.#replica.liveMaster;
    const { epoch } = copy.state;
    const peer = await this.#introduce(channel, address);
    const request = await channel.expect("follow", "leave");
    if (request.kind === "follow" && master !== undefined) return master.feed(channel, peer, request.last);
    if (request.kind === "leave" && master === undefined && epoch === copy.state.epoch) this.#replica.onReleased(peer);
    channel.close("it has been heard");
  }
}
