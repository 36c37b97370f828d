import { Play, Square } from "lucide-preact";
import type { VNode } from "preact";
import { Badge } from "../components/badge.tsx";
import { Button } from "../components/button.tsx";
import { Problem } from "../components/states.tsx";
import { MAX_EVENTS_KEPT } from "../feeds/protocol.ts";
import type { LiveFeed } from "../feeds/use-feed.ts";
import { capitalise, formatCount, formatNumber } from "../format.ts";

export function StreamStatus({ stream, noun }: { stream: LiveFeed<unknown>; noun: string }): VNode {
  const { state, seen, skipped, problem } = stream;
  const isStopped = state === "stopped";
  return (
    <>
      <div class="strip">
        <div class="row">
          <Badge tone={state === "live" ? "good" : "neutral"}>{capitalise(state)}</Badge>
          <span>
            {formatCount(seen, noun)}
            {seen > MAX_EVENTS_KEPT && `, of which the last ${MAX_EVENTS_KEPT} are shown`}
          </span>
          {skipped > 0 && <Badge tone="warning">{formatNumber(skipped)} skipped: too fast to follow</Badge>}
        </div>
        <Button icon={isStopped ? Play : Square} onClick={isStopped ? stream.start : stream.stop}>
          {isStopped ? "Start afresh" : "Stop"}
        </Button>
      </div>
      {problem && <Problem>{problem}</Problem>}
    </>
  );
}
