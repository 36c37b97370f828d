import type { NetworkBroker, NetworkLink, NetworkMap } from "@ferrymq/admin/api";
import { signal } from "@preact/signals";
import { CircleHelp, Server } from "lucide-preact";
import type { VNode } from "preact";
import { Badge } from "../components/badge.tsx";
import { Clipped } from "../components/cells.tsx";
import { capitalise } from "../format.ts";
import {
  LABEL_HEIGHT,
  LABEL_WIDTH,
  layOut,
  type MapEdge,
  type MapNode,
  NODE_HEIGHT,
  NODE_WIDTH,
} from "./map-layout.ts";

/** On a narrow screen the map shrinks this far, and then scrolls. */
const SMALLEST_SCALE = 0.65;
const LINK_TONES = { up: "good", down: "bad", unknown: "neutral" } as const;
const NARROW = matchMedia("(width < 600px)");

const isNarrow = signal(NARROW.matches);
NARROW.addEventListener("change", ({ matches }) => {
  isNarrow.value = matches;
});

export function NetworkDrawing({ map }: { map: NetworkMap }): VNode {
  const { nodes, edges, box } = layOut(map, isNarrow.value);
  return (
    <figure class="map" aria-label="Map of the network">
      <svg
        viewBox={`${box.x} ${box.y} ${box.width} ${box.height}`}
        style={{ maxWidth: `${box.width}px`, minWidth: `${box.width * SMALLEST_SCALE}px` }}
      >
        <title>Brokers, and the links between them</title>
        <defs>
          {Object.keys(LINK_TONES).map((state) => (
            <marker
              key={state}
              id={`arrow-${state}`}
              viewBox="0 0 10 10"
              refX={8}
              refY={5}
              markerWidth={5}
              markerHeight={5}
              orient="auto-start-reverse"
            >
              <path class={`arrow ${state}`} d="M0 0L10 5L0 10z" />
            </marker>
          ))}
        </defs>
        {edges.map((edge) => (
          <Line edge={edge} />
        ))}
        {nodes.map((node) => (
          <Node key={node.id} node={node} />
        ))}
        {edges.map((edge) => (
          <Label edge={edge} />
        ))}
      </svg>
    </figure>
  );
}

export function standingOf(broker: NetworkBroker | undefined): string {
  if (broker === undefined) return "Never reached";
  if (broker.isSelf) return "This broker";
  return broker.isReachable ? "Reachable" : "Unreachable";
}

export function LinkBadge({ link: { state, warning } }: { link: NetworkLink }): VNode {
  return <Badge tone={warning === undefined ? LINK_TONES[state] : "warning"}>{capitalise(state)}</Badge>;
}

function Line({ edge: { link, start, control, end } }: { edge: MapEdge }): VNode {
  const arrow = `url(#arrow-${link.state})`;
  return (
    <path
      class={`link ${link.state}`}
      d={`M${start.x} ${start.y}Q${control.x} ${control.y} ${end.x} ${end.y}`}
      marker-start={link.duplex ? arrow : undefined}
      marker-end={arrow}
    />
  );
}

function Label({ edge: { link, middle } }: { edge: MapEdge }): VNode {
  const problem = link.state === "down" ? link.lastError : link.warning;
  return (
    <foreignObject
      x={middle.x - LABEL_WIDTH / 2}
      y={middle.y - LABEL_HEIGHT / 2}
      width={LABEL_WIDTH}
      height={LABEL_HEIGHT}
    >
      <div class="link-label">
        <LinkBadge link={link} />
        {problem && <Clipped text={problem} />}
      </div>
    </foreignObject>
  );
}

function Node({ node: { x, y, title, broker } }: { node: MapNode }): VNode {
  const Icon = broker === undefined ? CircleHelp : Server;
  const look = broker?.isReachable ? "reachable" : "unreachable";
  return (
    <foreignObject x={x - NODE_WIDTH / 2} y={y - NODE_HEIGHT / 2} width={NODE_WIDTH} height={NODE_HEIGHT}>
      <div class={`node ${broker?.isSelf ? "self" : look}`}>
        <Icon size={18} aria-hidden />
        <div>
          <Clipped text={title} />
          <small>{standingOf(broker)}</small>
        </div>
      </div>
    </foreignObject>
  );
}
