import type { IncomingMessage, ServerResponse } from "node:http";
import os from "node:os";
import { isLoopback } from "@ferrymq/auth";
import type { Peer } from "@ferrymq/commands";
import type { Config } from "@ferrymq/config";
import { type Exchange, type HttpResponse, isRestPath, type RestAdapter } from "@ferrymq/rest";
import { endInPieces, type HttpSettings, readRequestBody, type SiteRules } from "@ferrymq/transport";
import { hasSamplePassword } from "./security.ts";

type Serve = HttpSettings["serve"];

interface PortRules {
  readonly requiresLogin: boolean;
  readonly isPage?: SiteRules["isPage"];
  /** The paths that reveal nothing, and that a load balancer asks for. */
  readonly isHealthCheck?: (path: string) => boolean;
}

export function siteRules(config: Config, listenerHost: string, port: PortRules): SiteRules {
  const { http } = config;
  const { requiresLogin, isPage = () => false, isHealthCheck = () => false } = port;
  return {
    // The Host check stops DNS rebinding. A login stops it too, unless a well-known password is accepted.
    acceptsAnyHost: (path) => isHealthCheck(path) || (requiresLogin && !acceptsSamplePassword(config, listenerHost)),
    allowedHosts: [...http.allowedHosts, listenerHost, os.hostname()].map((name) =>
      name.toLowerCase().replace(/:\d+$/, ""),
    ),
    allowedOrigins: http.allowedOrigins.map((origin) => (URL.canParse(origin) ? new URL(origin).origin : origin)),
    isShared: isRestPath,
    isPage,
  };
}

/** Remembered, since each request may ask, and a fleet has many users. */
const HAS_SAMPLE_PASSWORD = new WeakMap<Config, boolean>();

function acceptsSamplePassword(config: Config, listenerHost: string): boolean {
  if (!isLoopback(listenerHost)) return false;
  const lists = [config.admin?.users ?? [], config.authentication.users];
  const answer = HAS_SAMPLE_PASSWORD.get(config) ?? lists.some((users) => users.some(hasSamplePassword));
  HAS_SAMPLE_PASSWORD.set(config, answer);
  return answer;
}

/** REST takes its own paths, and `serveOthers` the rest. */
export function withRest(rest: RestAdapter, serveOthers: Serve = refuseAsUnknown): Serve {
  return (request, response, peer) => {
    const [path] = (request.url ?? "").split("?", 1);
    return isRestPath(path) ? rest.serve(exchangeOf(request, response, peer)) : serveOthers(request, response, peer);
  };
}

async function refuseAsUnknown(_request: IncomingMessage, response: ServerResponse): Promise<void> {
  response.writeHead(404, { "content-type": "text/plain" });
  response.end("This port serves REST under /api/message. The Java client's HTTP tunnel is not offered.\n");
}

function exchangeOf(request: IncomingMessage, response: ServerResponse, peer: Peer): Exchange {
  const { socket } = request;
  // A pipelined response that is still queued gets no `close` event when its connection ends.
  const closed = new Promise<void>((resolve) => {
    const onClose = (): void => {
      socket.off("close", onClose);
      resolve();
    };
    response.once("close", onClose);
    socket.once("close", onClose);
  });

  const respond = ({ status, headers, body }: HttpResponse): Promise<boolean> => {
    for (const [name, value] of headers) response.appendHeader(name, value);
    if (status !== 204) response.setHeader("Content-Length", body.length);
    response.statusCode = status;
    // Node also reports a finish when the last write has failed.
    const written = new Promise<boolean>((resolve) => {
      response.prependOnceListener("finish", () => resolve(!socket.destroyed && !socket.errored));
    });
    endInPieces(response, body);
    return Promise.race([written, closed.then(() => false)]);
  };

  return {
    peer,
    method: request.method ?? "",
    target: request.url ?? "",
    closed,
    header: (name) => request.headers[name]?.toString(),
    readBody: (maxBytes) => readRequestBody(request, maxBytes),
    respond,
  };
}
