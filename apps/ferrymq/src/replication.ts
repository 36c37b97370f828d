import fs from "node:fs";
import os from "node:os";
import { isLoopback } from "@ferrymq/auth";
import type { Log, Protocol } from "@ferrymq/commands";
import { type Config, peerUrl, type ReplicationConfig, takesLinks } from "@ferrymq/config";
import { type Candidate, EtcdCandidate, EtcdClient, PairCandidate, SocketNetwork, withHost } from "@ferrymq/ha";
import type { FileStoreOptions } from "@ferrymq/store";
import { systemClock, type TlsSettings } from "@ferrymq/transport";
import { readTlsSettings } from "./listeners.ts";
import type { Setup } from "./setup.ts";
import { SlavePorts } from "./slave-ports.ts";
import { StartError } from "./start-error.ts";

/** The records that a broker writes with no client, or that mean nothing once their messages are gone. */
const BOOKKEEPING_RECORD = /^(broker|network|outbox|queue|sent|producer)\//;

/** A broker that has its own copy of the store. */
export interface Replication {
  readonly candidate: Candidate;
  /** What an OpenWire listener serves beside clients. */
  readonly protocols: readonly Protocol[];
  reloadTls(): void;
  /** Called after the candidate has closed. */
  close(): Promise<void>;
}

/** Why this configuration cannot replicate as it is, if it cannot. */
export function replicationProblem(config: Config): string | undefined {
  const keys = config.replication;
  if (keys === undefined) return undefined;
  const { host, isSecure } = portOf(keys, config);
  // A `masterConnector` and its master need none: they get their key by a user's login.
  if (!isLoopback(host) && keys.secret === undefined && (keys.peer !== undefined || keys.etcd !== undefined)) {
    return `Replication is on ${host}, where other machines can reach it, so it needs a secret`;
  }
  return isSecure && config.sslContext === undefined ? "Replication over TLS needs an sslContext" : undefined;
}

export function describeReplication(config: Config): string[] {
  const keys = config.replication;
  if (keys === undefined) return [];
  return [`replication: ${portOf(keys, config).bind}, ${keys.etcd === undefined ? "in a pair" : "with etcd"}`];
}

/** `setup` gives the configuration as the last reload left it. */
export function createReplication(keys: ReplicationConfig, copy: FileStoreOptions, setup: () => Setup): Replication {
  const { config } = setup();
  const { log } = copy;
  const { host, bind } = portOf(keys, config);
  const isLocal = isLoopback(host);
  const problem = replicationProblem(config);
  if (problem !== undefined) throw new StartError(problem);

  const network = new SocketNetwork({
    bind,
    // A broker of a pair is found where its connection came from, but etcd has to be told a name.
    advertise: keys.advertise ?? (keys.etcd === undefined || isLocal ? undefined : withHost(bind, os.hostname())),
    tls: () => readTls(setup().config),
    timeoutMs: keys.timeout,
    log,
  });
  const options = {
    name: config.brokerName,
    copy,
    network,
    secret: keys.secret ?? (isLocal ? "" : undefined),
    timeoutMs: keys.timeout,
    minCopies: keys.minCopies,
    waitForSlave: keys.waitForSlave,
    shutdownOnMasterFailure: keys.shutdownOnMasterFailure,
    clock: systemClock,
    log,
  };
  const reloadTls = (): void => network.reloadTls();
  if (keys.etcd !== undefined) {
    const { leaseDuration: leaseMs, trustStore, certificate, key, ...etcd } = keys.etcd;
    const coordinator = new EtcdClient({
      ...etcd,
      readTls: () => ({ ca: read(trustStore), cert: read(certificate), key: read(key) }),
    });
    return {
      candidate: new EtcdCandidate({ ...options, coordinator, leaseMs }),
      protocols: [],
      reloadTls,
      close: async () => {},
    };
  }

  const { peer, masterConnector: connector } = keys;
  const ports = new SlavePorts((pipe) => candidate.acceptOnListener(pipe), log);
  const slavePorts = { open: () => ports.open(setup().config), stopAccepting: () => ports.stopAccepting() };
  const candidate: PairCandidate = new PairCandidate({
    ...options,
    initialRole: keys.initialRole ?? (peer === undefined && connector === undefined ? "master" : "slave"),
    peer,
    // A slave that has the secret comes to the replication port.
    slavePorts: keys.secret === undefined ? slavePorts : undefined,
    isDisposable: (key) => BOOKKEEPING_RECORD.test(key),
    masterConnector: connector && {
      address: connector.remoteURI,
      credentials: { userName: connector.userName, password: connector.password },
    },
  });
  return { candidate, protocols: [slaveProtocol(candidate, keys, setup, log)], reloadTls, close: () => ports.close() };
}

/** A slave reads every message and can stop its master, so letting anonymous clients in does not let one in. */
function slaveProtocol(candidate: PairCandidate, keys: ReplicationConfig, setup: () => Setup, log: Log): Protocol {
  return candidate.protocol(async (credentials, peer) => {
    const { config, guards } = setup();
    const { brokerGroups } = config.authentication;
    const principal = await guards.authenticator.authenticate(credentials, peer);
    const isLocal = isLoopback(peer.address) && config.transportConnectors.every(({ host }) => isLoopback(host));
    const isOpenToAll = isLocal && !guards.requiresLogin && keys.secret === undefined;
    const isGranted = !principal.anonymous && principal.groups.some((group) => brokerGroups.includes(group));
    if (!isOpenToAll && !isGranted) {
      throw new Error(`a slave needs a login in one of these groups: ${brokerGroups.join(", ")}`);
    }
    log.info({ user: principal.name, address: peer.address }, "A slave has logged in through a messaging listener");
  });
}

function portOf(keys: ReplicationConfig, config: Config): { host: string; bind: string; isSecure: boolean } {
  const model = config.transportConnectors.find(takesLinks);
  const host = keys.host ?? model?.host ?? "127.0.0.1";
  const isSecure = keys.tls ?? model?.transport === "tls";
  return { host, isSecure, bind: peerUrl(isSecure, host, keys.port) };
}

function read(file: string | undefined): Buffer | undefined {
  return file === undefined ? undefined : fs.readFileSync(file);
}

function readTls(config: Config): TlsSettings | undefined {
  if (config.sslContext === undefined) return undefined;
  return readTlsSettings({ name: "replication", transport: "tls", clientAuth: "none", sslContext: undefined }, config);
}
