import type { Authenticator, Authorizer, Clock, Log, NetworkView } from "@ferrymq/commands";
import type { Store } from "@ferrymq/store/contract";
import type { Backlog } from "./backlog/backlog.ts";
import { Unpinner } from "./backlog/unpinner.ts";
import { Access } from "./clients/access.ts";
import { Connections } from "./clients/connections.ts";
import { Consumers } from "./clients/consumers.ts";
import { Producers } from "./clients/producers.ts";
import { Sending } from "./clients/sending.ts";
import { Sessions } from "./clients/sessions.ts";
import { Settlement } from "./clients/settlement.ts";
import { Counters } from "./counters.ts";
import { Advisories } from "./features/advisories.ts";
import { CatchUp } from "./features/catch-up.ts";
import { DeadLetters } from "./features/dead-letters.ts";
import { Duplicates } from "./features/duplicates.ts";
import { Expiry } from "./features/expiry.ts";
import { FlowControl } from "./features/flow-control.ts";
import { ForwardedCopies } from "./features/forwarded-copies.ts";
import { Housekeeping } from "./features/housekeeping.ts";
import { RecentDrops } from "./features/recent-drops.ts";
import { Redelivery } from "./features/redelivery.ts";
import { Retained } from "./features/retained.ts";
import { Scheduler } from "./features/scheduler.ts";
import { SchedulerRequests } from "./features/scheduler-requests.ts";
import { SlowConsumers } from "./features/slow-consumers.ts";
import { SystemTopics } from "./features/system-topics.ts";
import { Transactions } from "./features/transactions.ts";
import { Outboxes } from "./federation/outboxes.ts";
import { Roaming } from "./federation/roaming.ts";
import { Shipments } from "./federation/shipments.ts";
import { Footprint } from "./footprint.ts";
import { Hooks } from "./hooks.ts";
import { Policies } from "./policies.ts";
import { Destinations } from "./routing/destinations.ts";
import { FilterIndex } from "./routing/filter-index.ts";
import { Router } from "./routing/router.ts";
import { Subscriptions } from "./routing/subscriptions.ts";
import type { CoreSettings } from "./settings.ts";
import { Traffic } from "./statistics.ts";
import { BatchWriter } from "./storage/batch-writer.ts";
import type { Recovered } from "./storage/layout.ts";
import { Sequencer } from "./storage/sequencer.ts";
import { Turns } from "./turns.ts";
import { Usage } from "./usage.ts";
import { Warnings } from "./warnings.ts";

/** What may change while the broker runs. */
export interface CoreConfiguration {
  readonly settings: CoreSettings;
  readonly authenticator: Authenticator;
  /** Without one, every client may do everything. */
  readonly authorizer?: Authorizer;
}

export interface CoreOptions extends CoreConfiguration {
  readonly store: Store;
  /** Takes what is paged out of memory and need not survive a restart. */
  readonly spill: Store;
  readonly clock: Clock;
  readonly log: Log;
  /** Gets logins and refusals of permission. */
  readonly audit: Log;
  /**
   * How long acknowledgements that asked for no confirmation may wait for other writes to share their sync.
   * At 0, a producer that sends one message at a time waits out the sync of each acknowledgement as well as its own.
   */
  readonly lingerMs?: number;
  /** The most that the JavaScript heap may grow to. */
  readonly heapBytes?: number;
  /** The product's, for `$SYS/broker/version`. */
  readonly version?: string;
  /** The store failed or an invariant broke. The core confirms nothing more, and should be stopped. */
  onFatal(error: Error): void;
}

/** The modules of the core, through which they find each other. Nothing outside the package sees this. */
export class Broker {
  settings: CoreSettings;
  policies: Policies;
  isStopping = false;
  /** Entries that are with a consumer, in a transaction or backing off, whether or not their backlog still exists. */
  takenCount = 0;
  /** The time, to within a second, for paths on which asking the clock would be too slow. */
  roughNow: number;
  readonly version: string;
  readonly startedAt: number;
  readonly clock: Clock;
  readonly log: Log;
  readonly audit: Log;
  readonly warnings: Warnings;
  readonly turns: Turns;
  readonly store: BatchWriter;
  readonly spill: BatchWriter;
  readonly sequencer: Sequencer;
  readonly access: Access;
  readonly router: Router;
  readonly footprint: Footprint;

  readonly hooks = new Hooks();
  readonly totals = new Counters();
  readonly traffic = new Traffic();
  readonly usage = new Usage(this);
  readonly unpinner = new Unpinner(this);
  /** By number. */
  readonly backlogs = new Map<number, Backlog>();
  readonly destinations = new Destinations(this);
  readonly filters = new FilterIndex(this);
  readonly subscriptions = new Subscriptions(this);

  readonly connections = new Connections(this);
  readonly sessions = new Sessions(this);
  readonly producers = new Producers(this);
  readonly consumers = new Consumers(this);
  readonly sending = new Sending(this);
  readonly settlement = new Settlement(this);

  readonly flow = new FlowControl(this);
  readonly transactions = new Transactions(this);
  readonly redelivery = new Redelivery(this);
  readonly deadLetters = new DeadLetters(this);
  readonly expiry = new Expiry(this);
  readonly slowConsumers = new SlowConsumers(this);
  readonly duplicates = new Duplicates(this);
  readonly retained = new Retained(this);
  readonly catchUp = new CatchUp(this);
  readonly scheduler = new Scheduler(this);
  readonly schedulerRequests = new SchedulerRequests(this);
  readonly advisories = new Advisories(this);
  readonly systemTopics = new SystemTopics(this);
  readonly housekeeping = new Housekeeping(this);
  readonly recentDrops: RecentDrops;

  /** Undefined while this broker is on its own. */
  network: NetworkView | undefined;
  readonly outboxes = new Outboxes(this);
  readonly shipments = new Shipments(this);
  readonly forwardedCopies = new ForwardedCopies(this);
  readonly roaming = new Roaming(this);

  constructor(options: CoreOptions, storeId: string, recovered: Recovered, onFault: (error: unknown) => void) {
    this.settings = options.settings;
    this.policies = new Policies(options.settings.policies);
    this.version = options.version ?? "";
    this.clock = options.clock;
    this.startedAt = options.clock.now();
    this.roughNow = this.startedAt;
    this.log = options.log;
    this.audit = options.audit;
    this.warnings = new Warnings(options.log, options.clock);
    this.turns = new Turns(options.clock, onFault);
    this.store = new BatchWriter(options.store, options.clock, this.turns, onFault, options.lingerMs);
    this.spill = new BatchWriter(options.spill, options.clock, this.turns, onFault);
    this.store.onCommitted = () => this.flow.onSpaceFreed();
    this.spill.onCommitted = () => this.flow.onSpaceFreed();
    this.sequencer = new Sequencer(storeId, this.store, recovered);
    this.access = new Access(options.authenticator, options.authorizer, options.audit);
    this.router = new Router(this);
    this.footprint = new Footprint(this, options.heapBytes);
    this.recentDrops = new RecentDrops(this);
  }

  /** A master that wakes from a pause meets its clients' input before any timer can tell it that it has been replaced. */
  get isOutOfService(): boolean {
    return this.isStopping || this.store.store.isDeposed === true;
  }

  /** Each step needs those before it. Nothing is sent or expired until all that was stored has its place again. */
  async restore(recovered: Recovered): Promise<void> {
    await this.retained.restore(recovered);
    await this.sessions.restore(recovered);
    this.destinations.restore(recovered);
    this.subscriptions.restore(recovered);
    this.duplicates.restore(recovered);
    this.forwardedCopies.restore(recovered);
    this.outboxes.restore(recovered);
    this.roaming.restore(recovered);
    await this.transactions.restore(recovered);
    await this.shipments.restore(recovered);
    this.turns.run(() => {
      this.destinations.applySettings();
      this.expiry.watchAll();
      this.scheduler.restore(recovered);
      this.sessions.recheckOwners();
      this.sessions.startCountdowns();
      this.roaming.resume();
      this.housekeeping.start();
    });
  }

  /** Takes no more commands and starts no more work. Resolves once neither store is being written. */
  async halt(): Promise<void> {
    this.isStopping = true;
    this.turns.stop();
    await Promise.all([this.store.close(), this.spill.close()]);
  }

  reconfigure({ settings, authenticator, authorizer }: CoreConfiguration): void {
    this.settings = settings;
    this.policies = new Policies(settings.policies);
    this.access.authenticator = authenticator;
    this.access.authorizer = authorizer;
    this.router.applySettings();
    this.destinations.applySettings();
    this.subscriptions.applySettings();
    this.advisories.applySettings();
    this.expiry.watchAll();
    this.sessions.recheckOwners();
    this.connections.recheckLogins();
    this.consumers.recheckPermissions();
    for (const consumer of this.consumers.all()) this.slowConsumers.watch(consumer);
    for (const { dispatcher, owner } of this.backlogs.values()) {
      dispatcher.rota.reset(owner.policy);
      dispatcher.forgetPositions();
    }
    this.flow.onSpaceFreed();
  }
}
