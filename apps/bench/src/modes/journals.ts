import path from "node:path";
import { findProgram } from "../machine.ts";
import type { Mode } from "./mode.ts";

const IN_STEP = /In step with the master/;

export const sharedDirectory: Mode = {
  name: "directory",
  title: "a shared directory",
  standbyReady: /waiting as its standby/,
  missingPackage: () => undefined,
  async setUp() {
    const member = { config: { persistenceAdapter: { journal: { waitForLock: true } } }, dataName: "shared" };
    return { master: member, standby: member };
  },
};

export const pair: Mode = {
  name: "pair",
  title: "a replicated pair",
  standbyReady: IN_STEP,
  missingPackage: () => undefined,
  async setUp(host) {
    const port = await host.portClaims.claim();
    return {
      master: { config: { replication: { port } }, dataName: "master" },
      standby: { config: { replication: { port: 0, peer: `tcp://127.0.0.1:${port}` } }, dataName: "standby" },
    };
  },
};

export const etcd: Mode = {
  name: "etcd",
  title: "two replicas with etcd",
  standbyReady: IN_STEP,
  missingPackage: () => (findProgram("etcd") === undefined ? "etcd-server" : undefined),
  async setUp(host) {
    const clientUrl = `http://127.0.0.1:${await host.portClaims.claim()}`;
    const peerUrl = `http://127.0.0.1:${await host.portClaims.claim()}`;
    const args = [
      // Debian's etcd 3.4 starts on arm64 only if it is told to.
      ...(process.arch === "arm64" ? ["ETCD_UNSUPPORTED_ARCH=arm64"] : []),
      ...["etcd", "--data-dir", path.join(host.directory, "etcd"), "--initial-cluster", `default=${peerUrl}`],
      ...["--listen-peer-urls", peerUrl, "--initial-advertise-peer-urls", peerUrl],
      ...["--listen-client-urls", clientUrl, "--advertise-client-urls", clientUrl],
    ];
    await host.startHelper({ program: "env", args }, /ready to serve client requests/);
    const config = { replication: { port: 0, etcd: { endpoints: clientUrl } } };
    return { master: { config, dataName: "master" }, standby: { config, dataName: "standby" } };
  },
};
