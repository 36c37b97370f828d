import { isSubnet } from "@ferrymq/auth";
import { z } from "zod";
import { decimal, integer, names, sizeBetween } from "./values.ts";

const LIMITS = ["messagesPerSecond", "bytesPerSecond", "connectionsPerUser", "connectsPerSecond"] as const;

const rateLimit = z
  .strictObject({
    groups: names.optional().describe("The groups that it applies to. Unset, everyone."),
    addresses: names
      .refine((list) => list.every(isSubnet), { error: "expected IP addresses, or subnets such as 10.0.0.0/8" })
      .optional()
      .describe("The addresses and subnets that it applies to. Unset, all."),
    messagesPerSecond: decimal(0).optional().describe("Each client is slowed to this. Here and below, 0 is no limit."),
    bytesPerSecond: sizeBetween("0b").optional().describe("Each client is slowed to this."),
    connectionsPerUser: integer(0).optional().describe("Past this, a user's next connection is refused."),
    connectsPerSecond: decimal(0).optional().describe("Past this, an address is told to try again."),
  })
  .refine((entry) => LIMITS.some((key) => entry[key] !== undefined), {
    error: `expected at least one of ${LIMITS.join(", ")}`,
  });

export const rateLimits = z
  .array(rateLimit)
  .prefault([])
  .describe("Limits on clients. For each kind of limit, the first entry that applies and sets it counts.");
