import type { VNode } from "preact";
import { isPattern, kindOf, nameOf, spellingsOf } from "../destinations.ts";
import { formatDateTime, formatNumber, shortened } from "../format.ts";
import { linkToDestination } from "../location.ts";

/** Zero is faint, so that the figures that matter stand out. */
export function Count({ of }: { of: number }): VNode {
  return <span class={of === 0 ? "faint" : undefined}>{formatNumber(of)}</span>;
}

export function Time({ at }: { at: number }): VNode {
  return at === 0 ? <span class="faint">–</span> : <span class="time">{formatDateTime(at)}</span>;
}

/** Users' text on one line, cut to fit. */
export function Clipped({ text, mono }: { text: string | undefined; mono?: boolean }): VNode {
  if (!text) return <span class="faint">–</span>;
  return (
    <span class={mono ? "clipped mono" : "clipped"} title={text}>
      {text}
    </span>
  );
}

interface NameProps {
  /** A destination's key. */
  readonly of: string;
  /** With no `queue://` or `topic://`. */
  readonly bare?: boolean;
}

/** It wraps, because the names of siblings may differ anywhere. */
export function DestinationName({ of: key, bare, link }: NameProps & { link?: string }): VNode {
  const { usual, other } = spellingsOf(key);
  const text = shortened(bare || usual !== nameOf(key) ? usual : key);
  return (
    <>
      {link === undefined ? (
        <span class="name">{text}</span>
      ) : (
        <a class="name" href={link}>
          {text}
        </a>
      )}
      {other && (
        <small class="clipped second-line" title={other}>
          {other}
        </small>
      )}
    </>
  );
}

export function DestinationLink({ to, bare }: { to: string; bare?: boolean }): VNode {
  const hasPage = kindOf(to) === "topic" || !isPattern(to);
  return <DestinationName of={to} bare={bare} link={hasPage ? linkToDestination(to) : undefined} />;
}
