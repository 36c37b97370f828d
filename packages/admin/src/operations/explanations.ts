import { Destination } from "@ferrymq/commands";
import type { Finding } from "../api/models.ts";
import { findingsFor } from "../findings.ts";
import { type Call, type Operations, operatorOf, servingOf, subscriptionWithId } from "./call.ts";
import { destinationMeant, exists } from "./names.ts";

/** Why messages wait, or do not arrive. */
export const explanationOperations = {
  async why({ destination: text }, call) {
    const destination = await destinationMeant(call, text);
    const findings = await findingsFor(servingOf(call), destination);
    const namesake = await namesakeInUse(call, destination, findings);
    if (namesake === undefined) return { destination: destination.key, findings };
    // A name with no prefix is a queue's, but if there is no such queue the caller means the topic.
    if (text === destination.name) {
      return { destination: namesake.key, findings: await findingsFor(servingOf(call), namesake) };
    }
    const hint = `${namesake.key} has the same name, and is in use.`;
    return {
      destination: destination.key,
      findings: [...findings, { code: "other-kind", severity: "info", text: hint }],
    };
  },

  whySubscription: async ({ id }, call) => ({
    findings: await operatorOf(call).whyBacklog(subscriptionWithId(call, id).id),
  }),

  getTroubles: (_input, call) => call.surveys.troubles(servingOf(call)),
} satisfies Partial<Operations>;

/** The topic that has the name of a queue that nobody uses, or the other way round. */
async function namesakeInUse(call: Call, asked: Destination, findings: Finding[]): Promise<Destination | undefined> {
  const isUnused = findings.some(({ code }) => code === "unknown-destination" || code === "no-subscriber");
  if (!isUnused || asked.isTemporary) return undefined;
  const namesake = new Destination(asked.isQueue ? "topic" : "queue", asked.levels);
  // One subscriber to `#` reads every topic, and must not make each mistyped queue look like one.
  const isInUse = exists(call, namesake) || (asked.isPattern && (await operatorOf(call).hasReader(namesake)));
  return isInUse ? namesake : undefined;
}
