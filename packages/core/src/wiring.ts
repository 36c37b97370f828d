import type { Client, Federation } from "@ferrymq/commands";
import { Advisories } from "./advisories/advisories.ts";
import { ClientNotices } from "./advisories/client-notices.ts";
import { MessageNotices } from "./advisories/message-notices.ts";
import { AdvisoryPublisher } from "./advisories/publisher.ts";
import { Backlogs } from "./backlog/backlogs.ts";
import { Pager } from "./backlog/pager.ts";
import { CommandTable } from "./clients/command-table.ts";
import { ClientConnection, type ConnectionParts } from "./clients/connection.ts";
import { Connections } from "./clients/connections.ts";
import { Consumers } from "./clients/consumers.ts";
import { DestinationCommands } from "./clients/destination-commands.ts";
import { disconnect } from "./clients/disconnect.ts";
import { Drains } from "./clients/drains.ts";
import { FilterCommands } from "./clients/filter-commands.ts";
import { FlowControl } from "./clients/flow-control.ts";
import { Logins } from "./clients/logins.ts";
import { Producers } from "./clients/producers.ts";
import { QueueConsumers } from "./clients/queue-consumers.ts";
import { Redelivery } from "./clients/redelivery.ts";
import { Sending } from "./clients/sending.ts";
import { SessionRecords } from "./clients/session-records.ts";
import { SessionTable } from "./clients/session-table.ts";
import { Sessions } from "./clients/sessions.ts";
import { Settlement } from "./clients/settlement.ts";
import { Subscribing } from "./clients/subscribing.ts";
import { SubscriptionRules } from "./clients/subscription-rules.ts";
import { Traffic } from "./clients/traffic.ts";
import { UnsettledShares } from "./clients/unsettled-shares.ts";
import { Wills } from "./clients/wills.ts";
import { DeadLetters } from "./dead-letters/dead-letters.ts";
import { delayDispatchStart } from "./dispatch-start/dispatch-start.ts";
import { Duplicates } from "./duplicates/duplicates.ts";
import { ForwardedCopies } from "./duplicates/forwarded-copies.ts";
import { Expiry } from "./expiry/expiry.ts";
import { observe } from "./extensions/observing.ts";
import { Screening } from "./extensions/screening.ts";
import { watchDeliveries } from "./extensions/watching.ts";
import { Arrivals } from "./federation/arrivals.ts";
import { BacklogDirectory } from "./federation/backlog-directory.ts";
import { DemandFeed } from "./federation/demand-feed.ts";
import { Departures } from "./federation/departures.ts";
import { ForeignRouting } from "./federation/foreign-routing.ts";
import { Holds } from "./federation/holds.ts";
import { IncomingHandovers } from "./federation/incoming-handovers.ts";
import { LinkIntake } from "./federation/link-intake.ts";
import { Membership } from "./federation/membership.ts";
import { MigratingSessions } from "./federation/migrating-sessions.ts";
import { Migrations } from "./federation/migrations.ts";
import { Outboxes } from "./federation/outboxes.ts";
import { OutgoingHandovers } from "./federation/outgoing-handovers.ts";
import { Plans } from "./federation/plans.ts";
import { backlogPort, clientPort, linkPort, migrationPort, NETWORK_RECORD, storePort } from "./federation/ports.ts";
import { remoteDemandOf } from "./federation/remote-routing.ts";
import { Stubs } from "./federation/stubs.ts";
import { UnreceiptedBatches } from "./federation/unreceipted-batches.ts";
import { historyDemand } from "./history/demand.ts";
import { Gaps } from "./history/gaps.ts";
import { Histories } from "./history/histories.ts";
import { Offsets } from "./history/offsets.ts";
import { type HistoryOperations, historyOperations, historyStatistics } from "./history/operations.ts";
import { Pacer } from "./history/pacer.ts";
import { HistoryPolicies } from "./history/policies.ts";
import { Ranges } from "./history/ranges.ts";
import { HistoryReaders } from "./history/readers.ts";
import { Trimming } from "./history/trimming.ts";
import { deleteAbandonedSubscriptions } from "./housekeeping/abandoned-subscriptions.ts";
import { IdleDestinations } from "./housekeeping/idle-destinations.ts";
import { warnOfFillingStore } from "./housekeeping/store-warning.ts";
import { place } from "./imports/placement.ts";
import { CoarseClock } from "./kernel/coarse-clock.ts";
import { Configuration } from "./kernel/configuration.ts";
import { DiskSpace } from "./kernel/disk-space.ts";
import { GroupCommit } from "./kernel/group-commit.ts";
import { HeapBudget } from "./kernel/heap-budget.ts";
import { forEach, Jobs } from "./kernel/jobs.ts";
import { Lookups } from "./kernel/lookups.ts";
import { MemoryBudget } from "./kernel/memory-budget.ts";
import { Requests } from "./kernel/requests.ts";
import { Sequencer } from "./kernel/sequencer.ts";
import { Turns } from "./kernel/turns.ts";
import { UnitOfWork } from "./kernel/unit-of-work.ts";
import { Warnings } from "./kernel/warnings.ts";
import { Lifecycle } from "./lifecycle.ts";
import { MessageRules } from "./message-rules/message-rules.ts";
import { respelling } from "./message-rules/path-separator.ts";
import { type Controls, controls } from "./operator/controls.ts";
import { type Diagnosis, diagnosis } from "./operator/diagnosis.ts";
import { clientFigures, messageCounts, routingFigures, spaceFigures, trafficFigures } from "./operator/figures.ts";
import { type Listings, listings } from "./operator/listings.ts";
import { type LoginControls, loginControls, restoreLoginRecords } from "./operator/logins.ts";
import { MemberMessages } from "./operator/member-messages.ts";
import { MessageActions } from "./operator/message-actions.ts";
import { type MessageOperations, messageOperations } from "./operator/message-operations.ts";
import { Readers } from "./operator/readers.ts";
import { RecentDrops } from "./operator/recent-drops.ts";
import { type Trace, trace } from "./operator/trace.ts";
import type { CoreConfiguration, CoreOptions } from "./options.ts";
import { CatchUp } from "./retained/catch-up.ts";
import { type RetainedOperations, retainedOperations, retainedSync } from "./retained/operations.ts";
import { RecentMessages } from "./retained/recent-messages.ts";
import { Retained } from "./retained/retained.ts";
import { Access } from "./routing/access.ts";
import { Addressing } from "./routing/addressing.ts";
import { Destinations } from "./routing/destinations.ts";
import { FanOut } from "./routing/fan-out.ts";
import { FilterIndex } from "./routing/filter-index.ts";
import { Owners } from "./routing/owners.ts";
import { Pipeline } from "./routing/pipeline.ts";
import { Pressure } from "./routing/pressure.ts";
import { RouteGeneration } from "./routing/route-generation.ts";
import { Router } from "./routing/router.ts";
import { Stages } from "./routing/stages.ts";
import { Subscriptions } from "./routing/subscriptions.ts";
import { VirtualDestinations } from "./routing/virtual-destinations.ts";
import { SchedulerManagement } from "./scheduler/management.ts";
import { type SchedulerOperations, scheduledFor, schedulerOperations } from "./scheduler/operations.ts";
import { ScheduledMessages } from "./scheduler/scheduled-messages.ts";
import { Scheduler } from "./scheduler/scheduler.ts";
import { SelectorCache } from "./selector-cache/selector-cache.ts";
import { OfflineLimits } from "./slow-consumers/offline-limits.ts";
import { trimPending } from "./slow-consumers/pending-limit.ts";
import { SlowConsumers } from "./slow-consumers/slow-consumers.ts";
import type { Statistics } from "./statistics.ts";
import { Reports } from "./statistics-requests/reports.ts";
import { StatisticsRequests } from "./statistics-requests/statistics-requests.ts";
import { SystemTopics } from "./system-topics/system-topics.ts";
import { Completion } from "./transactions/completion.ts";
import { PreparedStore } from "./transactions/prepared.ts";
import { Transactions } from "./transactions/transactions.ts";

/** What an operator may see and do. It checks no permission. A backlog is named by its `BacklogStatistics.id`. */
export interface Operator
  extends Listings,
    Controls,
    Diagnosis,
    HistoryOperations,
    LoginControls,
    MessageOperations,
    RetainedOperations,
    SchedulerOperations {
  readonly trace: Trace;
}

/** What `Core` needs in order to start, serve and stop. */
export interface Wired {
  readonly backlogs: Backlogs;
  readonly connections: Connections;
  readonly federation: Federation;
  readonly jobs: Jobs;
  readonly lifecycle: Lifecycle;
  readonly memory: MemoryBudget;
  readonly operator: Operator;
  readonly sequencer: Sequencer;
  readonly space: DiskSpace;
  readonly turns: Turns;
  open(client: Client): ClientConnection;
  reconfigure(configuration: CoreConfiguration): void;
  statistics(): Statistics;
}

/** Makes every module of the core, a layer at a time, and hands each what it uses. No other file does any wiring. */
export function wire(options: CoreOptions, storeId: string, onFault: (error: unknown) => void): Wired {
  const { audit, clock, heapBytes, log } = options;
  const lifecycle = new Lifecycle();
  const { applySettings, publishDue, restore, resume } = lifecycle;
  const startedAt = clock.monotonic();

  // Kernel
  const config = new Configuration(options.settings);
  const warnings = new Warnings(log, clock);
  const work = new UnitOfWork();
  const turns = new Turns(clock, work, onFault);
  const jobs = new Jobs(turns, clock);
  const coarseClock = new CoarseClock(clock, turns);
  const memory = new MemoryBudget(options.settings.memoryLimit, jobs, heapBytes, options.memoryHeadroomBytes);
  const heap = new HeapBudget(warnings, heapBytes);
  const store = new GroupCommit(options.store, { clock, memory, turns, work }, options.lingerMs);
  const spill = new GroupCommit(options.spill, { clock, memory, turns });
  const space = new DiskSpace(store, spill, config);
  const sequencer = new Sequencer(storeId, store);
  const lookups = new Lookups({ jobs, memory, store, turns });
  const requests = new Requests(turns, jobs, store);
  restore.addAction((recovered) => sequencer.restore(recovered));

  // Backlogs
  const pager = new Pager({ jobs, memory, spill, store, turns });
  const backlogs = new Backlogs({ clock, jobs, memory, pager, store, turns, work });
  const { events, residents, totals } = backlogs;

  // Routing
  const access = new Access(options.authenticator, options.authorizer, audit);
  const owners = new Owners(access);
  const generation = new RouteGeneration();
  const filters = new FilterIndex({ config, generation, heap, store });
  const destinations = new Destinations({ backlogs, clock, config, filters, generation, heap, store });
  const subscriptions = new Subscriptions({ backlogs, clock, config, filters, generation, heap, sequencer, store });
  const virtual = new VirtualDestinations(config, destinations);
  const router = new Router({ access, config, filters, generation, jobs, virtual });
  const addressing = new Addressing(access, destinations, router);
  const pressure = new Pressure({ jobs, memory, space });
  const stages = new Stages();
  const fanOut = new FanOut({ jobs, router, sequencer, space, stages, work });
  const pipeline = new Pipeline({ addressing, backlogs, config, fanOut, sequencer, stages, work });

  // Clients
  const traffic = new Traffic();
  const records = new SessionRecords({ config, heap, stages, store });
  const wills = new Wills({ addressing, clock, heap, pipeline, sequencer, store });
  const table = new SessionTable({ config, heap, records, store, wills });
  const sessions = new Sessions({ access, clock, config, jobs, subscriptions, table, wills });
  const logins = new Logins({ access, audit, clock, jobs, turns });
  const producers = new Producers(addressing, config);
  const sending = new Sending({ addressing, config, generation, pipeline, producers, traffic, warnings });
  const flow = new FlowControl({ clock, config, jobs, pressure, sending, turns, warnings });
  const connections = new Connections({ access, clock, flow, logins, sessions, warnings });
  const redelivery = new Redelivery(memory);
  const settlement = new Settlement(records, redelivery);
  const rules = new SubscriptionRules({ access, addressing, config, heap, subscriptions });
  const subscribing = new Subscribing({ clock, destinations, filters, generation, rules, subscriptions });
  const drains = new Drains(turns, events);
  const shares = new UnsettledShares(memory, jobs);
  const forEachConsumer = { access, coarseClock, drains, jobs, memory, residents, shares, traffic, turns };
  const onQueues = new QueueConsumers({ access, destinations, drains, generation, jobs, memory, sequencer, store });
  const consumers = new Consumers({ addressing, config, forEachConsumer, onQueues, redelivery, subscribing });
  const filterCommands = new FilterCommands({ consumers, filters, records, subscribing });
  const destinationCommands = new DestinationCommands(access, destinations);
  const commands = new CommandTable(flow, settlement);
  const forEachConnection: ConnectionParts = {
    log,
    store,
    turns,
    work,
    execute: (connection, command) => commands.execute(connection, command),
    end: (connection, cause) => connections.end(connection, cause),
  };
  commands.register({
    login: (connection, command) => logins.login(connection, command),
    connect: (connection, command) => connections.connect(connection, command),
    disconnect: (connection, command) => disconnect({ flow, producers, sessions, store }, connection, command),
    changeRecords: (connection, command) => records.change(connection, command.records),
    openProducer: (connection, command) => producers.open(connection, command),
    closeProducer: (connection, command) => producers.close(connection, command.producerId),
    subscribe: (connection, command) => consumers.subscribe(connection, command),
    detach: (connection, command) => consumers.detach(connection, command),
    addFilter: (connection, command) => filterCommands.add(connection, command),
    removeFilter: (connection, command) => filterCommands.remove(connection, command),
    deleteSubscription: (connection, command) => subscribing.delete(connection, command.subscription),
    createDestination: (connection, command) => destinationCommands.create(connection, command.destination),
    deleteDestination: (connection, command) => destinationCommands.delete(connection, command.destination),
  });
  virtual.queuePatternSources.push(() => onQueues.patterns());
  for (const hook of [store.committed, spill.committed, events.spaceFreed]) hook.listen(() => flow.retrySoon());
  owners.register({ all: () => subscriptions.all, save: (subscription) => subscription.save() });
  owners.register({
    all: () => sessions.all(),
    save: (session) => table.save(session),
    onLoginLost: (session) => sessions.discardWill(session),
  });
  connections.closing.listen((connection, cause) => {
    consumers.closeAll(connection, cause);
    producers.closeAll(connection, "abrupt");
    destinationCommands.deleteTemporaryOf(connection);
  });
  restore.add((recovered) => restoreLoginRecords(recovered, options.restoreLoginRecord));
  restore.add((recovered) => table.restore(recovered));
  restore.add((recovered) => destinations.restore(recovered));
  restore.add((recovered) => subscriptions.restore(recovered, (clientId) => sessions.find(clientId)));
  restore.add(() => subscribing.openStoredTopics());
  applySettings.add(() => connections.recheckLogins());
  applySettings.add(() => owners.recheck());
  applySettings.addAction(() => generation.invalidate());
  applySettings.add(() => consumers.recheckPermissions());
  applySettings.add(() => destinations.applySettings());
  applySettings.add(() => subscriptions.applySettings());
  applySettings.add(() => backlogs.applyPolicies());
  applySettings.add(() => sessions.renewCountdowns());
  applySettings.addAction(() => flow.retrySoon());
  publishDue.add(() => sessions.startCountdowns());

  // Federation
  const membership = new Membership();
  const outboxes = new Outboxes({ backlogs, clock, jobs, membership, sequencer, space });
  const batches = new UnreceiptedBatches(store);
  const plans = new Plans(subscriptions, filters);
  const directory = new BacklogDirectory({ destinations, membership, outboxes, plans, subscriptions });
  const arrivals = new Arrivals({ membership, sequencer, store, subscriptions });
  const stubs = new Stubs(subscriptions);
  const gaps = new Gaps({ events, store, subscriptions, warnings });
  const forEachDeparture = { clock, gaps, jobs, membership, outboxes, sequencer, store, turns };
  const departures = new Departures({ forEachDeparture, stubs, subscriptions });
  const holds = new Holds({ departures, jobs, outboxes, pipeline, sequencer, subscriptions });
  const migrations = new Migrations({ arrivals, departures, holds, membership, storeId, stubs, subscriptions });
  const migrating = new MigratingSessions({ records, sessions, table, turns });
  const incoming = new IncomingHandovers({
    arrivals,
    departures,
    gaps,
    holds,
    migrating,
    pipeline,
    plans,
    stubs,
    subscriptions,
  });
  const outgoing = new OutgoingHandovers({
    access,
    config,
    connections,
    departures,
    migrating,
    migrations,
    subscriptions,
  });
  const foreign = new ForeignRouting({ fanOut, membership, migrations, pipeline, pressure, router });
  const intake = new LinkIntake({
    destinations,
    directory,
    foreign,
    incoming,
    outboxes,
    pipeline,
    space,
    storeId,
    traffic,
  });
  const feed = new DemandFeed({
    consumers,
    destinations,
    filters,
    membership,
    migrations,
    onQueues,
    sessions,
    subscriptions,
  });
  const networkRecords = new Map<string, string>();
  fanOut.gate = migrations;
  subscribing.subscribed.listen((subscription, _filter, isNew) => isNew && migrations.activateEarly(subscription));
  membership.joined.listen((network) => {
    router.remote = remoteDemandOf(network, outboxes, migrations);
    virtual.namesVirtualTopics = true;
    virtual.queuePatternSources.push(() => network.queuePatterns());
    generation.invalidate();
    connections.fetcher = {
      fetch: (claim, done) => network.claim(claim, (refusal) => turns.run(() => done(refusal))),
    };
    turns.defer(() => {
      jobs.start(departures.forwardAll());
      jobs.start(publishDue.runOnce());
    });
  });
  restore.add((recovered) =>
    forEach(recovered.raw(NETWORK_RECORD), ([name, value]) => networkRecords.set(name, value)),
  );
  restore.add((recovered) => outboxes.restore(recovered));
  restore.add((recovered) => migrations.restore(recovered));
  restore.add((recovered) => batches.restore(recovered, backlogs));
  resume.add(() => migrations.resume());

  // Features. Each is one folder and one block here, with the lines further down that show it to operators and networks.

  const prepared = new PreparedStore({ backlogs, sequencer, sessions, store });
  const completion = new Completion({ pipeline, records, redelivery, sessions, settlement, work });
  const transactions = new Transactions({
    access,
    coarseClock,
    completion,
    config,
    flow,
    memory,
    prepared,
    records,
    stages,
    store,
  });
  commands.register(transactions.handlers);
  owners.register(transactions);
  settlement.enlist = (connection, request, settled) => transactions.enlistSettlement(connection, request, settled);
  connections.ending.listen((connection) => transactions.rollBackAll(connection));
  restore.add((recovered) => transactions.restore(recovered));

  const prepareToConsume = transactions.prepareToConsume.bind(transactions);
  const forPlacing = { destinations, prepareToConsume, sequencer, space, subscriptions };
  commands.register({ place: (connection, command) => place(forPlacing, connection, command) });

  const reports = new Reports({ consumers, destinations, filters, producers, statistics });
  const brokerId = storeId;
  const statisticsRequests = new StatisticsRequests({
    access,
    addressing,
    brokerId,
    clock,
    config,
    jobs,
    pipeline,
    pressure,
    reports,
  });
  applySettings.addAction(() => statisticsRequests.applySettings());

  const messageRules = new MessageRules(clock, config, stages);
  applySettings.addAction(() => {
    const { pathSeparator } = config.settings;
    commands.respell = pathSeparator ? respelling(pathSeparator) : undefined;
    messageRules.applySettings();
  });

  const screening = new Screening(addressing, generation, stages);
  screening.configure(options);
  if (options.observer !== undefined) observe(options.observer, { connections, consumers, events });
  if (options.deliveryWatcher !== undefined) watchDeliveries(options.deliveryWatcher, { events, stages, traffic });

  const selectorCache = new SelectorCache({ config, consumers, destinations, heap, store, virtual });
  restore.add((recovered) => selectorCache.restore(recovered));

  delayDispatchStart(onQueues, jobs);

  const duplicates = new Duplicates({ producers, stages, store, work });
  const forwardedCopies = new ForwardedCopies({ stages, store, virtual, work });
  restore.add((recovered) => duplicates.restore(recovered));
  restore.add((recovered) => forwardedCopies.restore(recovered));

  const scheduled = new ScheduledMessages({ config, heap, lookups, store });
  const scheduler = new Scheduler({ addressing, clock, jobs, messages: scheduled, pipeline, pressure, sequencer });
  new SchedulerManagement({ access, addressing, jobs, messages: scheduled, pipeline, sequencer });
  commands.register({ placeJob: (_connection, command) => scheduler.place(command) });
  flow.retrying.listen(() => scheduler.lookForRoom());
  restore.add((recovered) => scheduled.restore(recovered));
  publishDue.addAction(() => scheduler.start());

  const historyPolicies = new HistoryPolicies(config);
  const histories = new Histories({ clock, generation, heap, policies: historyPolicies, space, warnings });
  const trimming = new Trimming({ clock, heapBytes, histories, jobs, space, turns, warnings });
  const offsets = new Offsets({ gaps, pipeline, policies: historyPolicies, traffic });
  const pacer = new Pacer({ clock, histories, traffic, turns });
  const forEachScan = { clock, heap, histories, memory, pacer, pager, store };
  const forEachReader = { ...forEachScan, gaps, generation, router, sequencer };
  const inPast = new HistoryReaders({ config, filters, forEachReader, offsets, policies: historyPolicies });
  const ranges = new Ranges({ addressing, destinations, forEachScan, pipeline, pressure, sequencer });
  const forHistory = { clock, histories, ranges, readers: inPast, requests, sequencer, subscriptions, trimming };
  const historyAsSubscriber = { demand: () => historyDemand(historyPolicies) };
  router.keeperOf = (topic) => histories.keeperOf(topic);
  subscribing.past = inPast;
  arrivals.arrived.listen(() => offsets.start());
  membership.joined.listen(() => membership.announced.emit(historyAsSubscriber));
  restore.add((recovered) => histories.restore(recovered));
  applySettings.addAction(() => offsets.applySettings());
  applySettings.addAction(() => membership.announced.emit(historyAsSubscriber));
  applySettings.add(() => inPast.applySettings());
  applySettings.add(() => histories.applySettings());
  resume.addAction(() => trimming.start());

  const retained = new Retained({ clock, config, heap, jobs, sequencer, stages, store });
  const recent = new RecentMessages({ config, destinations, stages, work });
  const catchUp = new CatchUp({
    access,
    config,
    filters,
    lookups,
    recent,
    retained,
    sequencer,
    store,
    subscribing,
    subscriptions,
    isInHistory: (message) => histories.has(message),
  });
  membership.joined.listen((network) => retained.changed.listen((message) => network.onRetained(message)));
  restore.add((recovered) => retained.restore(recovered));
  resume.add((recovered) => catchUp.restore(recovered));
  resume.add((recovered) => gaps.restore(recovered));
  resume.add((recovered) => inPast.restore(recovered, (number) => subscriptions.numbered(number)));

  new SystemTopics({ clock, fanOut, filters, retained, sequencer, statistics, turns, version: options.version ?? "" });

  events.deadLetters = new DeadLetters({ clock, config, events, pipeline, turns });

  const expiry = new Expiry({ backlogs, clock, jobs, turns });
  applySettings.add(() => expiry.watchAll());

  const slowConsumers = new SlowConsumers({ clock, consumers, fanOut, jobs, log, turns });
  const offlineLimits = new OfflineLimits({ fanOut, jobs, sequencer, subscriptions });
  events.leftWaiting.listen(trimPending);
  applySettings.add(() => slowConsumers.watchAll());
  applySettings.add(() => offlineLimits.checkAll());

  const publisher = new AdvisoryPublisher({ clock, config, fanOut, sequencer, turns });
  const aboutClients = new ClientNotices({ connections, consumers, destinations, producers });
  const aboutMessages = new MessageNotices({ config, consumers, events, flow, producers, stages, traffic });
  const advisories = new Advisories({
    aboutClients,
    aboutMessages,
    access,
    config,
    filters,
    publisher,
    sequencer,
    subscribing,
  });
  applySettings.addAction(() => advisories.applySettings());

  const idleDestinations = new IdleDestinations({ clock, config, consumers, destinations, jobs, producers });
  resume.addAction(() => idleDestinations.start());
  resume.addAction(() => deleteAbandonedSubscriptions({ clock, config, jobs, log, subscriptions }));
  resume.addAction(() => warnOfFillingStore({ backlogs, jobs, space, warnings }));

  // Operator
  const recentDrops = new RecentDrops(events, clock, warnings);
  const startTrace: Trace = (pattern, report) =>
    trace({ clock, config, events, stages, store, traffic, turns }, pattern, report);
  const readers = new Readers({ config, destinations, filters, router, virtual });
  const members = new MemberMessages(records, options.readSessionMessage);
  const actions = new MessageActions({
    addressing,
    config,
    destinations,
    members,
    pipeline,
    readers,
    sequencer,
    subscriptions,
  });
  const ofHistory = historyOperations(forHistory);
  const operator: Operator = {
    ...listings({
      backlogs,
      config,
      connections,
      consumers,
      destinations,
      filters,
      flow,
      members,
      producers,
      subscriptions,
      hasRetained: (topic) => retained.slotOf(topic) !== undefined,
    }),
    ...controls({ backlogs, connections, destinations, requests, sessions, subscriptions }),
    ...loginControls({ access, connections, consumers, generation, owners, requests, store }),
    ...messageOperations({ actions, backlogs, members, requests, sequencer }),
    ...retainedOperations(retained, lookups, requests),
    ...schedulerOperations(scheduled, requests),
    ...ofHistory,
    ...diagnosis({
      clock,
      histories: ofHistory.histories,
      names: { consumers, destinations, subscriptions },
      producers: { backlogs, flow, space },
      readers,
      requests,
      inDoubt: () => batches.inDoubtByBacklog(),
      transactions: () => transactions.unfinished(),
      scheduledFor: (destination) => scheduledFor(scheduled, destination),
    }),
    trace: startTrace,
  };

  const federation: Federation = {
    brokerId: storeId,
    get brokerName(): string {
      return config.settings.brokerName;
    },
    records: networkRecords,
    join: (network) => membership.join(network),
    takeDemandChanges: () => feed.takeChanges(),
    invalidateRoutes: () => generation.invalidate(),
    trace: startTrace,
    ...clientPort(open, sessions, subscriptions),
    ...storePort(store, sequencer, turns),
    ...backlogPort(directory, turns),
    ...linkPort({ batches, directory, jobs, sequencer, store, traffic, turns }, intake),
    ...migrationPort({ arrivals, departures, incoming, jobs, migrations, outboxes, outgoing, turns }),
    ...retainedSync(retained, backlogs, pager, turns),
  };

  function statistics(): Statistics {
    return {
      uptimeMs: Math.floor(clock.monotonic() - startedAt),
      ...clientFigures(connections, sessions),
      ...trafficFigures(traffic, flow),
      ...routingFigures(destinations, subscriptions, filters),
      ...spaceFigures(config, memory, space),
      messages: messageCounts(totals),
      recentDrops: recentDrops.drops.toArray(),
      retainedMessages: retained.count,
      scheduledMessages: scheduled.size,
      history: historyStatistics(histories, inPast, gaps),
    };
  }

  function open(client: Client): ClientConnection {
    const connection = new ClientConnection(forEachConnection, sequencer.nextConnectionId(), client);
    connections.byId.set(connection.id, connection);
    return connection;
  }

  function reconfigure(configuration: CoreConfiguration): void {
    const { authenticator, authorizer, settings } = configuration;
    config.replace(settings);
    access.authenticator = authenticator;
    access.authorizer = authorizer;
    access.forgetAnswers();
    screening.configure(configuration);
    virtual.applySettings();
    generation.invalidate();
    memory.setLimit(settings.memoryLimit);
    owners.noteUsers();
    jobs.start(applySettings.run());
  }

  return {
    backlogs,
    connections,
    federation,
    jobs,
    lifecycle,
    memory,
    open,
    operator,
    reconfigure,
    sequencer,
    space,
    statistics,
    turns,
  };
}
