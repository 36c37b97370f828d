import type { Finding, Troubles } from "@ferrymq/admin/api";
import { CircleCheck, Info, TriangleAlert } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { type Loaded, SLOW_MS, useQuery } from "../api/use-query.ts";
import { Card } from "../components/layout.tsx";
import { Pending } from "../components/states.tsx";
import type { DestinationKind } from "../destinations.ts";
import { formatNumber } from "../format.ts";
import { linkTo, linkToDestination } from "../location.ts";

const LOOKS = {
  ok: { tone: "good", Icon: CircleCheck },
  info: { tone: "info", Icon: Info },
  warning: { tone: "warning", Icon: TriangleAlert },
};
const TITLES = { queue: "Why are messages waiting?", topic: "Why are messages not arriving?" };
const MAX_TROUBLES_SHOWN = 5;
const ALL_WELL: Finding = { code: "all-well", severity: "ok", text: "No queue, subscription or link is stuck." };

/** The broker's own account of why a destination's messages wait, or do not arrive. */
export function WhyPanel({ destination, kind }: { destination: string; kind: DestinationKind }): VNode {
  return <Answer title={TITLES[kind]} why={useQuery("why", { destination }, SLOW_MS)} />;
}

export function SubscriptionWhyPanel({ id }: { id: number }): VNode {
  return <Answer title={TITLES.queue} why={useQuery("whySubscription", { id }, SLOW_MS)} />;
}

/** The same for the whole broker, so that nobody has to know which queue to ask about. */
export function TroublesPanel({ most = MAX_TROUBLES_SHOWN }: { most?: number }): VNode {
  const troubles = useQuery("getTroubles", {}, SLOW_MS);
  const { items = [], counts = [] } = troubles.data ?? {};
  const total = counts.reduce((sum, { severity, count }) => sum + (severity === "warning" ? count : 0), 0);
  const shown = items.filter(({ severity }) => severity === "warning").slice(0, most);
  const more = <a href={linkTo("diagnose")}>{`${shown.length} of ${formatNumber(total)}`}</a>;
  return (
    <Card title="Needs attention" aside={total > shown.length && more}>
      {troubles.data === undefined ? (
        <Pending of={troubles} />
      ) : (
        <ul class="findings">
          {total === 0 && <FindingLine finding={ALL_WELL} />}
          {shown.map((trouble) => (
            <FindingLine key={trouble.queue ?? trouble.subscription ?? trouble.text} finding={trouble}>
              <SubjectLink trouble={trouble} />
            </FindingLine>
          ))}
        </ul>
      )}
    </Card>
  );
}

function SubjectLink({ trouble: { code, queue, subscription } }: { trouble: Troubles["items"][number] }): VNode | null {
  if (queue !== undefined) return <a href={linkToDestination(queue)}>Open the queue</a>;
  if (subscription !== undefined)
    return <a href={linkTo("subscription", { id: subscription })}>Open the subscription</a>;
  return code.startsWith("link-") ? <a href={linkTo("network")}>Open the map</a> : null;
}

function Answer({ title, why }: { title: string; why: Loaded<{ findings: Finding[] }> }): VNode {
  return (
    <Card title={title}>
      {why.data === undefined ? (
        <Pending of={why} />
      ) : (
        <ul class="findings">
          {why.data.findings.map((finding) => (
            <FindingLine key={finding.text} finding={finding}>
              {finding.connectionId && (
                <a href={linkTo("connections", { id: finding.connectionId })}>Open its connection</a>
              )}
            </FindingLine>
          ))}
        </ul>
      )}
    </Card>
  );
}

function FindingLine({ finding, children }: { finding: Finding; children?: ComponentChildren }): VNode {
  const { tone, Icon } = LOOKS[finding.severity];
  return (
    <li class={`tone-${tone}`}>
      <Icon size={16} aria-hidden />
      <span>
        {finding.text} {children}
      </span>
    </li>
  );
}
