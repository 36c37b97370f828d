// Users who are added at run time, and bans.

import { z } from "zod";
import { whole } from "./inputs.ts";

const MAX_NAME_LENGTH = 256;
const MAX_GROUPS = 100;
const MAX_PASSWORD_LENGTH = 1024;
const MAX_BAN_MS = 3650 * 86_400_000;

/** A name that looks like another one, or that a store cannot hold, would be a trap. */
const plainName = z
  .string()
  .min(1)
  .max(MAX_NAME_LENGTH)
  .refine(
    (text) => text === text.trim() && !/[\p{Cc}\p{Cs}]/u.test(text),
    "it may have no control character, and no space at either end",
  );
const password = z.string().min(1).max(MAX_PASSWORD_LENGTH).describe("Plain text, or a hash from `ferrymq passwd`.");
const groups = z.array(plainName).max(MAX_GROUPS);

export const user = z.object({ name: z.string(), groups: z.array(z.string()).readonly(), createdAt: z.number() });
export const userName = z.strictObject({ name: plainName });
export const newUser = userName.extend({ password, groups: groups.default([]) });
export const userChange = userName
  .extend({ password: password.optional(), groups: groups.optional() })
  .refine((change) => (change.password ?? change.groups) !== undefined, "give a password or groups");

const banKind = z.enum(["clientId", "user", "address"]);

export const ban = z.object({
  kind: banKind,
  value: z.string(),
  until: z.number(),
  reason: z.string().optional(),
});
export const banned = z.strictObject({
  kind: banKind,
  value: z.string().min(1).max(1024).describe("The client id, the user's name or the IP address."),
});
export const newBan = banned.extend({
  durationMs: whole(1, MAX_BAN_MS),
  reason: z.string().max(1024).optional().describe("For other operators. The client is not told."),
});

export type User = z.output<typeof user>;
export type Ban = z.output<typeof ban>;
