import { z } from "zod";

const broker = z.object({
  id: z.string().describe("Its store's id. Names need not be unique."),
  name: z.string(),
  isSelf: z.boolean(),
  isReachable: z.boolean().describe("If not, what the map says of its own links is as last heard."),
  url: z.string().optional(),
});

const link = z.object({
  from: z.string().describe("The id of the broker that dials."),
  to: z.string().optional().describe("Absent until it has connected once."),
  name: z.string(),
  url: z.string(),
  duplex: z.boolean(),
  state: z.enum(["up", "down", "unknown"]).describe("`unknown` if it was up, and neither end can be reached now."),
  since: z.number(),
  lastError: z.string().optional(),
  warning: z.string().optional().describe("What is wrong with a link that is up."),
});

export const networkMap = z.object({ brokers: z.array(broker).readonly(), links: z.array(link).readonly() });

export type NetworkBroker = z.output<typeof broker>;
export type NetworkLink = z.output<typeof link>;
export type NetworkMap = z.output<typeof networkMap>;
