import { pipeline } from "node:stream/promises";
import { RefusalError } from "@ferrymq/commands";
import { statusFor } from "@ferrymq/rest";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import type { Hono } from "hono";
import { z } from "zod";
import { audited } from "../audit.ts";
import type { Env } from "../env.ts";
import { badRequest } from "../errors.ts";
import { type Call, newCall, operatorOf, queueNamed, type Services } from "../operations/call.ts";
import { MAX_REQUEST_BYTES, readJson } from "../request-body.ts";
import { RESPONSE_HEADERS } from "../response-headers.ts";
import { CallerLeftError } from "../slices.ts";
import { Beans } from "./beans.ts";
import { illegal, JmxError, notFound, unsupported } from "./jmx-error.ts";
import { jsonChunks, LazyArray, LazyObject } from "./lazy-json.ts";
import { canonical, isPattern, type ObjectName, parseObjectName } from "./object-name.ts";
import { type BeanList, descend, read } from "./read.ts";

const PATH = "/api/jolokia";
const MAX_BULK_REQUESTS = 10_000;
/** Each looks at every destination. */
const MAX_PATTERNS = 100;

const requestSchema = z.object({
  type: z.string().toLowerCase(),
  mbean: z.string().optional(),
  attribute: z.union([z.string(), z.array(z.string())]).nullish(),
  path: z.string().nullish(),
  operation: z.string().optional(),
  arguments: z.array(z.unknown()).nullish(),
});

type JolokiaRequest = z.output<typeof requestSchema>;

/** The requests that ActiveMQ's monitoring scripts send. Names only pick among fixed beans: nothing is loaded by one. */
export function addJolokia(app: Hono<Env>, services: Services): void {
  app.on(["GET", "POST"], [PATH, `${PATH}/*`], async (context) => {
    const caller = await services.logins.require(context, "viewer", "jolokia");
    const call = newCall(services, context, caller);
    const batch = new Batch(call);
    if (context.req.method !== "POST") {
      const path = context.req.query("p") ?? decodePath(new URL(context.req.url).pathname.slice(PATH.length));
      return respond(call, await batch.answer(requestInPath(path)));
    }
    const body = await readJson(context.env.incoming, 4 * MAX_REQUEST_BYTES);
    if (!Array.isArray(body)) return respond(call, await batch.answer(body));
    if (body.length > MAX_BULK_REQUESTS) throw badRequest(`A bulk request may hold at most ${MAX_BULK_REQUESTS}`);
    return respond(call, new LazyArray(batch.answerEach(body)));
  });
}

/** An answer may cover a million destinations, so it is made only as fast as the caller reads it. */
async function respond({ context, host }: Call, answer: LazyArray | LazyObject): Promise<Response> {
  const { incoming, outgoing } = context.env;
  if (incoming.method === "HEAD") return context.body(null);
  outgoing.writeHead(200, { ...RESPONSE_HEADERS, "content-type": "application/json" });
  await pipeline(jsonChunks(answer), outgoing).catch((error) => {
    const hasLeft = error instanceof CallerLeftError || error.code === "ERR_STREAM_PREMATURE_CLOSE";
    if (!hasLeft) host.log.error({ err: error }, "A Jolokia request failed");
  });
  return RESPONSE_ALREADY_SENT;
}

function decodePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    throw badRequest("The path has a % that is not followed by UTF-8 in hexadecimal");
  }
}

/** `/read/MBEAN/ATTRIBUTE,ATTRIBUTE/PATH`, where `!` takes the meaning from the character after it. */
function requestInPath(path: string): JolokiaRequest {
  const parts = (path.match(/(?:!.|[^/!])+/gs) ?? []).map((part) => part.replace(/!(.)/gs, "$1"));
  const [type = "version", mbean, attribute, ...inner] = parts;
  return {
    type,
    mbean,
    attribute: attribute?.includes(",") ? attribute.split(",") : attribute,
    path: inner.length > 0 ? inner.join("/") : undefined,
  };
}

/** The requests of one HTTP request. */
class Batch {
  readonly #call: Call;
  #beans: Beans;
  #patternCount = 0;

  constructor(call: Call) {
    this.#call = call;
    this.#beans = new Beans(call.host, call.slices);
  }

  async *answerEach(requests: readonly unknown[]): AsyncIterable<LazyObject> {
    const { slices } = this.#call;
    for (const request of requests) {
      yield await this.answer(request);
      if (slices.step()) await slices.next();
    }
  }

  async answer(raw: unknown): Promise<LazyObject> {
    const { data: request } = requestSchema.safeParse(raw);
    try {
      if (request === undefined) throw illegal("A request is an object with a type, such as read");
      const value = await this.#run(request);
      const timestamp = Math.floor(this.#call.host.clock.now() / 1000);
      return new LazyObject(Object.entries({ request, value, timestamp, status: 200 }));
    } catch (error) {
      if (!(error instanceof JmxError || error instanceof RefusalError)) throw error;
      const { status, type } =
        error instanceof JmxError ? error : { status: statusFor(error.reason), type: "java.lang.Exception" };
      return new LazyObject(Object.entries({ request, error_type: type, error: `${type} : ${error.message}`, status }));
    }
  }

  async #run(request: JolokiaRequest): Promise<unknown> {
    switch (request.type) {
      case "version": {
        const info = { product: "FerryMQ", vendor: "FerryMQ", version: this.#call.host.version };
        return { agent: "1.7.1", protocol: "7.2", config: {}, info };
      }
      case "search":
        return new LazyArray(namesOf(await this.#matching(nameIn(request))));
      case "read": {
        const name = nameIn(request);
        return descend(await read(name, await this.#matching(name), request.attribute), request.path);
      }
      case "exec":
        return this.#purge(request);
      default:
        throw unsupported("The types are read, search, version and exec");
    }
  }

  async #purge(request: JolokiaRequest): Promise<null> {
    const call = this.#call;
    // A link or an image can make a browser send a GET.
    if (call.context.req.method !== "POST") throw new JmxError(405, "java.lang.Exception", "exec needs a POST");
    call.logins.check(call.caller, "admin", "purge");
    if (!/^purge(\(\))?$/.test(request.operation ?? "") || request.arguments?.length) {
      throw unsupported("The only operation is purge, with no arguments");
    }
    const name = nameIn(request);
    const beans = await this.#beans.named(name);
    const queue = name.isOpen ? undefined : beans.at(0)?.queue;
    if (queue === undefined) throw notFound("Instance", `There is no queue ${request.mbean}`);
    if (beans.length > 1) throw illegal('Several queues have this object name; use "ferrymq purge"');
    const { id } = queueNamed(call, queue);
    await audited(call, "purge", { queue, through: "jolokia" }, () => operatorOf(call).act(id, {}, { kind: "delete" }));
    this.#beans = new Beans(call.host, call.slices);
    return null;
  }

  async #matching(name: ObjectName): Promise<BeanList> {
    if (!isPattern(name)) return (await this.#beans.named(name)).slice(0, 1);
    if (++this.#patternCount > MAX_PATTERNS) throw illegal(`A bulk request may hold at most ${MAX_PATTERNS} patterns`);
    return this.#beans.matching(name);
  }
}

async function* namesOf(beans: BeanList): AsyncIterable<string> {
  for await (const { name } of beans) yield canonical(name);
}

function nameIn({ mbean = "" }: JolokiaRequest): ObjectName {
  const name = parseObjectName(mbean);
  if (name !== undefined) return name;
  throw new JmxError(400, "javax.management.MalformedObjectNameException", `"${mbean}" is not an object name`);
}
