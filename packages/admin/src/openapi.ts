import { z } from "zod";
import { failure } from "./api/models.ts";
import { API_PREFIX, DOWNLOADS, ROUTES, type Route, STREAMS } from "./api/routes.ts";

export function openApiDocument(version: string): object {
  const paths: Record<string, Record<string, object>> = {};
  const add = (routes: Readonly<Record<string, Route>>, mediaType: string): void => {
    for (const [name, route] of Object.entries(routes)) {
      paths[route.path] = { ...paths[route.path], [route.method.toLowerCase()]: operation(name, route, mediaType) };
    }
  };
  add(ROUTES, "application/json");
  add(STREAMS, "text/event-stream");
  add(DOWNLOADS, "application/gzip");
  return {
    openapi: "3.1.0",
    info: { title: "FerryMQ management API", version },
    servers: [{ url: API_PREFIX }],
    paths,
    components: {
      securitySchemes: { basic: { type: "http", scheme: "basic" } },
      schemas: { Failure: schemaOf(failure, "output") },
    },
  };
}

function operation(operationId: string, route: Route, mediaType: string): object {
  const input = schemaOf(route.input, "input");
  const parameters = Object.entries(input.properties ?? {}).map(([name, schema]) => {
    return { name, in: "query", required: input.required?.includes(name) ?? false, schema };
  });
  const requestBody = { required: true, content: { "application/json": { schema: input } } };
  return {
    operationId,
    summary: route.summary,
    "x-role": route.role,
    security: route.role === "anyone" ? [] : [{ basic: [] }],
    ...(route.method === "POST" ? { requestBody } : { parameters }),
    responses: {
      200: { description: "Done", content: { [mediaType]: { schema: schemaOf(route.output, "output") } } },
      default: {
        description: "Refused",
        content: { "application/json": { schema: { $ref: "#/components/schemas/Failure" } } },
      },
    },
  };
}

function schemaOf(schema: z.ZodType, io: "input" | "output"): z.core.JSONSchema.BaseSchema {
  const { $schema, ...described } = z.toJSONSchema(schema, { io });
  return described;
}
