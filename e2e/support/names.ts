let nameCount = 0;

/** A name that no other test of the file uses. The prefix picks the policy. */
export const freshName = (prefix = "plain"): string => `${prefix}.n${++nameCount}`;
export const freshQueue = (prefix?: string): string => `/queue/${freshName(prefix)}`;
export const freshTopic = (prefix?: string): string => `/topic/${freshName(prefix)}`;

/** The advisory topic of this kind for a queue or topic. */
export function advisoryTopic(kind: string, destination: string): string {
  return `/topic/ActiveMQ.Advisory.${kind}.${destination.replace("/queue/", "Queue.").replace("/topic/", "Topic.")}`;
}
