import { createHmac, randomBytes } from "node:crypto";
import type { Identity, LoginAnswer } from "../identity.ts";
import { LoginQueue } from "../login-queue.ts";
import { RecentMap } from "../recent-map.ts";
import { withDeadline } from "./deadline.ts";
import type { SourceContext } from "./login-source.ts";
import type { CallSettings } from "./settings.ts";

export const MAX_WAITING_CALLS = 20_000;
const MAX_CACHED_LOGINS = 200_000;

type Call = (signal: AbortSignal) => Promise<LoginAnswer>;

interface CachedLogin {
  readonly identity: Identity;
  /** In monotonic time. */
  readonly until: number;
}

/** Spares a server: few calls at a time, one for equal questions, and none for a login that it has just accepted. */
export class RemoteCalls {
  readonly #settings: CallSettings;
  readonly #context: SourceContext;
  readonly #queue: LoginQueue;
  readonly #key = randomBytes(32);
  /** These two go by a keyed digest of the question, so that no password is kept. */
  readonly #accepted: RecentMap<CachedLogin>;
  readonly #underWay = new Map<string, Promise<LoginAnswer>>();
  #invalidations = 0;

  constructor(settings: CallSettings, context: SourceContext) {
    this.#settings = settings;
    this.#context = context;
    this.#queue = new LoginQueue(settings.concurrency, MAX_WAITING_CALLS);
    this.#accepted = new RecentMap(MAX_CACHED_LOGINS, (login) => !this.#isFresh(login));
  }

  /** `question` holds all that the answer depends on. */
  ask(question: unknown, address: string, call: Call): LoginAnswer | Promise<LoginAnswer> {
    const key = createHmac("sha256", this.#key).update(JSON.stringify(question)).digest("base64");
    const cached = this.#accepted.get(key);
    if (cached !== undefined && this.#isFresh(cached)) return cached.identity;
    const answer =
      this.#underWay.get(key) ?? this.#enqueue(key, address, call).finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, answer);
    return answer;
  }

  invalidate(user: string | undefined): void {
    this.#invalidations++;
    this.#accepted.deleteIf(({ identity }) => user === undefined || identity.name === user);
  }

  #enqueue(key: string, address: string, call: Call): Promise<LoginAnswer> {
    const { clock, stop } = this.#context;
    const { timeout, cacheTime } = this.#settings;
    const queuedAt = clock.monotonic();
    return this.#queue.add(address, async () => {
      // The wait has a limit of its own. If it came out of the call's time, an overloaded source would finish no call.
      if (clock.monotonic() - queuedAt >= timeout) throw new Error(`a login waited over ${timeout} ms for its turn`);
      const invalidationsBefore = this.#invalidations;
      const answer = await withDeadline(clock, timeout, stop, call);
      if (answer && this.#invalidations === invalidationsBefore) {
        this.#accepted.set(key, { identity: answer, until: clock.monotonic() + cacheTime });
      }
      return answer;
    });
  }

  #isFresh({ until }: CachedLogin): boolean {
    return until > this.#context.clock.monotonic();
  }
}
