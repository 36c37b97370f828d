import { Fragment, type VNode } from "preact";
import { linkTo, place } from "../location.ts";

interface TabsProps {
  /** By title. The first is shown by default. */
  readonly tabs: Readonly<Record<string, VNode>>;
}

/** Each tab has an address. Going to one keeps the page's subject and filter, and drops the last tab's search and order. */
export function Tabs({ tabs }: TabsProps): VNode {
  const { page, params } = place.value;
  const { search, sort, order, offset, ...kept } = params;
  const titles = Object.keys(tabs);
  const current = titles.find((title) => slugOf(title) === params.tab) ?? titles[0];
  return (
    <>
      <nav class="tabs" aria-label="Views">
        {titles.map((title) => (
          <a
            key={title}
            href={linkTo(page, { ...kept, tab: slugOf(title) })}
            aria-current={title === current ? "page" : undefined}
          >
            {title}
          </a>
        ))}
      </nav>
      <Fragment key={current}>{tabs[current]}</Fragment>
    </>
  );
}

function slugOf(title: string): string {
  return title.toLowerCase().replaceAll(" ", "-");
}
