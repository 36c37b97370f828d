import { CircleCheck, Info, TriangleAlert } from "lucide-preact";
import type { VNode } from "preact";
import { SLOW_MS, useQuery } from "../api/use-query.ts";
import { Card } from "../components/layout.tsx";
import { Pending } from "../components/states.tsx";
import type { DestinationKind } from "../destinations.ts";

const ALL_WELL = new Set(["nothing-waiting", "flowing"]);
const GOOD_TO_KNOW = new Set(["scheduled", "remote-consumer", "held-by-transaction-or-retry"]);
const ICONS = { good: CircleCheck, info: Info, warning: TriangleAlert };

/** The broker's own account of why a destination's messages wait, or do not arrive. */
export function WhyPanel({ destination, kind }: { destination: string; kind: DestinationKind }): VNode {
  const why = useQuery("why", { destination }, SLOW_MS);
  return (
    <Card title={kind === "queue" ? "Why are messages waiting?" : "Why are messages not arriving?"}>
      {why.data === undefined ? (
        <Pending of={why} />
      ) : (
        <ul class="findings">
          {why.data.findings.map(({ code, text }) => {
            const tone = toneOf(code);
            const Icon = ICONS[tone];
            return (
              <li key={text} class={`tone-${tone}`}>
                <Icon size={16} aria-hidden />
                <span>{text}</span>
              </li>
            );
          })}
        </ul>
      )}
    </Card>
  );
}

function toneOf(code: string): keyof typeof ICONS {
  if (ALL_WELL.has(code)) return "good";
  return GOOD_TO_KNOW.has(code) ? "info" : "warning";
}
