import { ArrowDown, ArrowUp } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";

export interface Column<Item, Sort extends string = never> {
  readonly title: string;
  readonly cell: (item: Item) => ComponentChildren;
  /** Shown in place of the title. */
  readonly heading?: VNode;
  readonly sort?: Sort;
  /** `main` takes the width that is left; `controls` has no visible title. */
  readonly kind?: "main" | "number" | "controls";
  /** Left out on a narrow screen. */
  readonly secondary?: boolean;
}

export interface Sorting<Sort extends string> {
  readonly sort: Sort;
  readonly order: "asc" | "desc";
}

interface TableProps<Item, Sort extends string> {
  readonly label: string;
  readonly columns: readonly Column<Item, Sort>[];
  readonly items: readonly Item[];
  readonly keyOf: (item: Item) => string | number;
  readonly sorting?: Sorting<Sort>;
  readonly onSort?: (sorting: Sorting<Sort>) => void;
}

export function Table<Item, Sort extends string = never>(props: TableProps<Item, Sort>): VNode {
  const { label, columns, items, keyOf, sorting, onSort } = props;
  return (
    <div class="table-scroll">
      <table aria-label={label}>
        <thead>
          <tr>
            {columns.map((column) => (
              <Heading key={column.title} column={column} sorting={sorting} onSort={onSort} />
            ))}
          </tr>
        </thead>
        <tbody>
          {items.map((item) => (
            <tr key={keyOf(item)}>
              {columns.map((column) => (
                <td key={column.title} class={classOf(column)}>
                  <div class="cell">{column.cell(item)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Heading<Item, Sort extends string>(
  props: { column: Column<Item, Sort> } & Pick<TableProps<Item, Sort>, "sorting" | "onSort">,
): VNode {
  const { column, sorting, onSort } = props;
  const { title, heading, sort, kind } = column;
  if (sort === undefined) {
    return (
      <th scope="col" class={classOf(column)}>
        {heading ?? <span class={kind === "controls" ? "for-readers" : undefined}>{title}</span>}
      </th>
    );
  }
  const order = sorting?.sort === sort ? sorting.order : undefined;
  // A column of numbers is sorted with the largest first.
  const firstOrder = kind === "number" ? "desc" : "asc";
  const nextOrder = order === undefined ? firstOrder : OPPOSITE[order];
  const Arrow = order === "desc" ? ArrowDown : ArrowUp;
  return (
    <th scope="col" class={classOf(column)} aria-sort={order && SPOKEN[order]}>
      <button type="button" onClick={() => onSort?.({ sort, order: nextOrder })}>
        {title}
        {order && <Arrow size={13} aria-hidden />}
      </button>
    </th>
  );
}

const OPPOSITE = { asc: "desc", desc: "asc" } as const;
const SPOKEN = { asc: "ascending", desc: "descending" } as const;

function classOf({ kind, secondary }: Pick<Column<never>, "kind" | "secondary">): string {
  return [kind, secondary && "secondary"].filter(Boolean).join(" ");
}
