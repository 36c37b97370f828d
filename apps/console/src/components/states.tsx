import { CircleAlert, type LucideIcon } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import type { Loaded } from "../api/use-query.ts";
import { Button } from "./button.tsx";

export function Empty(props: { icon: LucideIcon; title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <props.icon size={22} aria-hidden />
      <strong>{props.title}</strong>
      {props.children && <p>{props.children}</p>}
    </div>
  );
}

interface ProblemProps {
  readonly tone?: "bad" | "warning";
  readonly onRetry?: () => void;
  readonly children: ComponentChildren;
}

export function Problem({ tone = "bad", onRetry, children }: ProblemProps): VNode {
  return (
    <div class={`problem tone-${tone}`} role="alert">
      <CircleAlert size={16} aria-hidden />
      <span>{children}</span>
      {onRetry && <Button onClick={onRetry}>Try again</Button>}
    </div>
  );
}

/** Stands in for what has not loaded. */
export function Pending({ of, children = "Loading…" }: { of: Loaded<unknown>; children?: string }): VNode {
  if (of.error !== undefined) return <Problem onRetry={of.reload}>{of.error.message}</Problem>;
  return (
    <div class="loading" aria-busy="true">
      {children}
    </div>
  );
}
