import type { IncomingMessage } from "node:http";
import type { Server } from "node:net";
import type { Duplex } from "node:stream";
import { refuseUpgrade } from "./ws-upgrade.ts";

type UpgradeListener = (request: IncomingMessage, socket: Duplex, head: Buffer) => void;

interface Routes {
  /** The key `undefined` takes every other path. */
  readonly byPath: Map<string | undefined, UpgradeListener>;
  readonly dispatch: UpgradeListener;
}

const routesByServer = new WeakMap<Server, Routes>();

/** Takes the upgrades to one path of a program's own server, or with no path all of them. Returns the way to stop. */
export function routeUpgrades(server: Server, path: string | undefined, listener: UpgradeListener): () => void {
  const { byPath, dispatch } = routesByServer.get(server) ?? addRoutes(server);
  const key = path && withoutLastSlash(path);
  if (byPath.has(key)) throw new Error(`A broker is already attached to ${path ?? "every path"} of this server`);
  if (byPath.size === 0) server.on("upgrade", dispatch);
  byPath.set(key, listener);
  return () => {
    if (byPath.get(key) === listener) byPath.delete(key);
    if (byPath.size === 0) server.off("upgrade", dispatch);
  };
}

function addRoutes(server: Server): Routes {
  const byPath: Routes["byPath"] = new Map();
  const dispatch: UpgradeListener = (request, socket, head) => {
    const [path] = (request.url ?? "").split("?", 1);
    const listener = byPath.get(withoutLastSlash(path)) ?? byPath.get(undefined);
    if (listener !== undefined) listener(request, socket, head);
    // Node leaves an upgrade to its listeners, so one that nobody takes would stay open for ever.
    else if (server.listenerCount("upgrade") === 1) refuseUpgrade(socket, 404, "No WebSocket is served at this path");
  };
  const routes = { byPath, dispatch };
  routesByServer.set(server, routes);
  return routes;
}

function withoutLastSlash(path: string): string {
  return path.replace(/\/$/, "");
}
