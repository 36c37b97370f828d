import {
  type ActiveMqLink,
  type Credentials,
  type LinkSite,
  type Pipe,
  type PipeHandler,
  RefusalError,
  type SessionClaim,
} from "@ferrymq/commands";
import type { AskingAsClient } from "../asking-as-client.ts";
import { CoreClient } from "../core-client.ts";
import { greet } from "../greeting.ts";
import type { LinkHost } from "../host.ts";
import type { Link } from "../link.ts";
import type { LinkWire } from "../link-wire.ts";
import { RemoteClient } from "../remote-client.ts";
import { handBack } from "./hand-back.ts";
import { moveIn } from "./move-in.ts";
import type { MoveParts } from "./parts.ts";

/** Each has a connection to ActiveMQ of its own. More wait their turn. */
const MAX_AT_ONCE = 8;

export interface Login {
  readonly credentials?: Credentials;
  /** Opens another pipe to the same ActiveMQ. */
  openPipe(handle: (pipe: Pipe) => PipeHandler): Promise<void>;
}

interface Parts {
  readonly asking: AskingAsClient;
  readonly connector: Login;
  readonly host: LinkHost;
  readonly link: Link;
  readonly site: LinkSite;
  readonly wire: LinkWire;
}

/** Moves clients' durable subscriptions between this broker and a dialled ActiveMQ. */
export class Moves {
  readonly #parts: Parts;
  /** The latest move of each client. */
  readonly #latest = new Map<string, Promise<unknown>>();
  readonly #waiting: (() => void)[] = [];
  #runningCount = 0;
  #connectionCount = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  moveIn(claim: SessionClaim): Promise<void> {
    const { clientId } = claim;
    const { subscriptions } = this.#parts.link;
    return this.#inTurn(clientId, async () => {
      // An earlier attempt of the same client may have done it.
      const isDue = subscriptions.movableOf(clientId).length > 0 && !subscriptions.areCopies(clientId);
      if (isDue) await this.#run(clientId, (parts) => moveIn(parts, claim));
    });
  }

  handBack(clientId: string): ReturnType<ActiveMqLink["handBack"]> {
    if (!this.#parts.link.subscriptions.areMovable) {
      return Promise.reject(new RefusalError("unavailable", "This takes ActiveMQ 5.14 or later"));
    }
    return this.#inTurn(clientId, () => this.#run(clientId, handBack));
  }

  async #inTurn<Result>(clientId: string, work: () => Promise<Result>): Promise<Result> {
    const start = async (): Promise<Result> => {
      if (this.#runningCount < MAX_AT_ONCE) this.#runningCount++;
      else await new Promise<void>((resolve) => this.#waiting.push(resolve));
      return work().finally(() => {
        if (this.#waiting.length === 0) this.#runningCount--;
        this.#waiting.shift()?.();
      });
    };
    const result = (this.#latest.get(clientId) ?? Promise.resolve()).then(start, start);
    this.#latest.set(clientId, result);
    return result.finally(() => this.#latest.get(clientId) === result && this.#latest.delete(clientId));
  }

  async #run<Result>(clientId: string, move: (parts: MoveParts) => Promise<Result>): Promise<Result> {
    const { asking, connector, host, link, site, wire } = this.#parts;
    const remote = await this.#connect();
    const cores: CoreClient[] = [];
    const parts: MoveParts = {
      ...{ clientId, host, remote },
      lists: link.lists,
      subscriptions: link.subscriptions,
      openCore: (owner) => {
        if (remote.wire.isClosed) throw new RefusalError("unavailable", "The move has been cut off");
        const core = new CoreClient(host, wire.peer, { owner });
        core.onClosed = ({ message }) => remote.wire.close(message);
        cores.push(core);
        return core;
      },
      settle: async () => {
        await site.demandReported();
        await link.topics.flush();
        await asking.catchUp();
      },
      catchUp: () => asking.catchUp(),
    };
    try {
      await remote.logIn(clientId, connector.credentials);
      const moving = wire.whileOpen(remote.wire.whileOpen(move(parts)));
      return await moving.finally(() => remote.logOut().catch(() => {}));
    } finally {
      remote.wire.close("The move is over");
      for (const core of cores) core.close();
    }
  }

  async #connect(): Promise<RemoteClient> {
    const { connector, host } = this.#parts;
    const { wire, greeted } = await new Promise<ReturnType<typeof greet>>((resolve, reject) => {
      const opening = connector.openPipe((pipe) => {
        const greeting = greet(pipe, host);
        resolve(greeting);
        return greeting.wire;
      });
      opening.catch(({ message }: Error) => reject(new RefusalError("unavailable", message)));
    });
    await greeted;
    const remote = new RemoteClient(
      wire,
      `ID:${host.federation.brokerId}-${host.clock.now()}:${++this.#connectionCount}`,
    );
    wire.onCommand = (command) => command.kind === "messageDispatch" && remote.onDispatch(command);
    return remote;
  }
}
