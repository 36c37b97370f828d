import { signal } from "@preact/signals";
import { CircleAlert, CircleCheck } from "lucide-preact";
import type { VNode } from "preact";
import { UnknownOutcomeError } from "../api/changes.ts";

const SHOWN_MS = { good: 6000, warning: 15_000, bad: 15_000 };
const MAX_SHOWN = 3;

/** What to tell the operator. It is `good` only if all that was asked for was done. */
export interface Outcome {
  readonly text: string;
  readonly tone: "good" | "warning" | "bad";
}

const toasts = signal<readonly (Outcome & { readonly number: number })[]>([]);
let announced = 0;

export function outcomeOfError(error: Error): Outcome & { readonly tone: "warning" | "bad" } {
  return { text: error.message, tone: error instanceof UnknownOutcomeError ? "warning" : "bad" };
}

export function withWarning(text: string, warning: string | undefined): Outcome {
  return warning === undefined ? { text, tone: "good" } : { text: `${text}. ${warning}`, tone: "warning" };
}

export function announce(outcome: Outcome | string): void {
  const { text, tone } = typeof outcome === "string" ? withWarning(outcome, undefined) : outcome;
  const toast = { number: ++announced, text, tone };
  toasts.value = [...toasts.value, toast].slice(-MAX_SHOWN);
  setTimeout(() => {
    toasts.value = toasts.value.filter((other) => other !== toast);
  }, SHOWN_MS[tone]);
}

/** For work that has no dialog in which to show a failure. */
export function attempt(work: Promise<unknown>): void {
  work.catch((error: Error) => announce(outcomeOfError(error)));
}

export function Toasts(): VNode {
  return (
    <div class="toasts" role="status">
      {toasts.value.map(({ number, text, tone }) => (
        <div key={number} class={`toast tone-${tone}`}>
          {tone === "good" ? <CircleCheck size={16} aria-hidden /> : <CircleAlert size={16} aria-hidden />}
          <span>{text}</span>
        </div>
      ))}
    </div>
  );
}
