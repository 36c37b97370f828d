import { RefusalError } from "@ferrymq/commands";
import { statusFor } from "@ferrymq/rest";
import type { Hono } from "hono";
import { z } from "zod";
import type { Env } from "../env.ts";
import { badRequest } from "../errors.ts";
import { type Call, newCall, type Services } from "../operations/call.ts";
import { MAX_REQUEST_BYTES, readJson } from "../request-body.ts";
import { streamedResponse } from "../streamed-response.ts";
import type { Bean } from "./bean.ts";
import { Beans } from "./beans.ts";
import { exec } from "./exec.ts";
import { illegal, JmxError, unsupported } from "./jmx-error.ts";
import { jsonChunks, LazyArray, LazyObject } from "./lazy-json.ts";
import { list } from "./list.ts";
import { canonical, hasWildcard, isPattern, type ObjectName, parseObjectName } from "./object-name.ts";
import { descend, read } from "./read.ts";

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
  config: z.record(z.string(), z.unknown()).nullish(),
});

/** How a GET spells the arguments that a path cannot hold. */
const SPECIAL_ARGUMENTS = new Map([
  ["[null]", ""],
  ['""', ""],
]);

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

function respond(call: Call, answer: LazyArray | LazyObject): Promise<Response> {
  return streamedResponse(call, "application/json", jsonChunks(answer));
}

function decodePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    throw badRequest("The path has a % that is not followed by UTF-8 in hexadecimal");
  }
}

/** `/read/MBEAN/ATTRIBUTE,ATTRIBUTE/PATH`, `/exec/MBEAN/OPERATION/ARGUMENT/ARGUMENT`, `/list/PATH` and so on. */
function requestInPath(path: string): JolokiaRequest {
  const [type = "version", ...steps] = stepsOf(path);
  const [mbean, member, ...rest] = steps;
  if (type.toLowerCase() === "list") return { type, path: pathOf(steps) };
  if (type.toLowerCase() === "exec") {
    return { type, mbean, operation: member, arguments: rest.map((text) => SPECIAL_ARGUMENTS.get(text) ?? text) };
  }
  return { type, mbean, attribute: member?.includes(",") ? member.split(",") : member, path: pathOf(rest) };
}

/** In a path, `!` takes the meaning from the character after it. */
function stepsOf(path: string | null | undefined): string[] {
  return (path?.match(/(?:!.|[^/!])+/gs) ?? []).map((step) => step.replace(/!(.)/gs, "$1"));
}

function pathOf(steps: readonly string[]): string | undefined {
  return steps.map((step) => step.replace(/[/!]/g, "!$&")).join("/") || undefined;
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
        return new LazyArray(namesOf(this.#beans.matching(this.#countedNameIn(request))));
      case "read": {
        const ignoresErrors = this.#option(request, "ignoreErrors") === "true";
        const value = await read(this.#beans, this.#countedNameIn(request), request.attribute, ignoresErrors);
        return descend(value, stepsOf(request.path));
      }
      case "list": {
        const maxDepth = Number.parseInt(this.#option(request, "maxDepth"), 10);
        const path = stepsOf(request.path);
        if (path.length < 2 || hasWildcard(path[1])) this.#countPattern();
        return list(this.#beans, path, maxDepth > 0 ? maxDepth : Infinity);
      }
      case "exec":
        return this.#exec(request);
      default:
        throw unsupported("The types are read, search, list, version and exec");
    }
  }

  async #exec(request: JolokiaRequest): Promise<unknown> {
    const call = this.#call;
    const value = await exec(call, this.#beans, nameIn(request), request.operation ?? "", request.arguments ?? []);
    // The later requests of a bulk must see what has changed.
    this.#beans = new Beans(call.host, call.slices);
    return value;
  }

  /** A request's own `config` comes before the query. */
  #option({ config }: JolokiaRequest, name: string): string {
    const own = config?.[name];
    return own === undefined || typeof own === "object" ? (this.#call.context.req.query(name) ?? "") : String(own);
  }

  #countedNameIn(request: JolokiaRequest): ObjectName {
    const name = nameIn(request);
    if (isPattern(name)) this.#countPattern();
    return name;
  }

  #countPattern(): void {
    if (++this.#patternCount > MAX_PATTERNS) throw illegal(`A bulk request may hold at most ${MAX_PATTERNS} patterns`);
  }
}

async function* namesOf(beans: AsyncIterable<Bean>): AsyncIterable<string> {
  for await (const { name } of beans) yield canonical(name);
}

function nameIn({ mbean = "" }: JolokiaRequest): ObjectName {
  const name = parseObjectName(mbean);
  if (name !== undefined) return name;
  throw new JmxError(400, "javax.management.MalformedObjectNameException", `"${mbean}" is not an object name`);
}
