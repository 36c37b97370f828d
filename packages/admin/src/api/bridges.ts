import { z } from "zod";

const bridge = z.object({
  name: z.string(),
  url: z.string().optional().describe("Without its path, which may be a secret."),
  state: z
    .enum(["connecting", "up", "down", "removed"])
    .describe("A `removed` one is no longer configured, and still holds messages."),
  since: z.number(),
  lastError: z.string().optional(),
  waiting: z.number().describe("The lag: messages that the far side has yet to confirm."),
  kept: z.number().describe("Messages of routes that are no longer configured."),
  sent: z.number(),
  received: z.number(),
  refused: z.number().describe("Messages that one side has refused for good."),
  sends: z.boolean(),
  receives: z.boolean(),
});

export const bridgeList = z.object({ bridges: z.array(bridge).readonly() });

export type Bridge = z.output<typeof bridge>;
