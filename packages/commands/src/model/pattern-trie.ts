import { ShardedMap } from "../collections/sharded-map.ts";
import { ALL_LEVELS, type Level, ONE_LEVEL } from "./destination.ts";

/** In a fleet nearly every node has one child or one item, and a Map or Set for each would cost several times as much. */
class Node<Item extends object> {
  readonly level: Level;
  #children: Node<Item> | ShardedMap<Level, Node<Item>> | undefined;
  #items: Item | Set<Item> | undefined;

  constructor(level: Level) {
    this.level = level;
  }

  get isEmpty(): boolean {
    return this.#children === undefined && this.#items === undefined;
  }

  get items(): Item | Set<Item> | undefined {
    return this.#items;
  }

  get children(): Iterator<Node<Item>> | undefined {
    return this.#children instanceof Node ? [this.#children].values() : this.#children?.values();
  }

  childrenNamed(level: Level | undefined): Iterator<Node<Item>> | undefined {
    const child = typeof level === "string" ? this.child(level) : undefined;
    return child && [child].values();
  }

  child(level: Level): Node<Item> | undefined {
    if (this.#children instanceof ShardedMap) return this.#children.get(level);
    return this.#children?.level === level ? this.#children : undefined;
  }

  addChild(level: Level): Node<Item> {
    const child = new Node<Item>(level);
    if (this.#children instanceof Node)
      this.#children = new ShardedMap<Level, Node<Item>>().set(this.#children.level, this.#children);
    this.#children = this.#children?.set(level, child) ?? child;
    return child;
  }

  deleteChild(level: Level): void {
    if (this.#children instanceof ShardedMap && this.#children.size > 1) this.#children.delete(level);
    else this.#children = undefined;
  }

  addItem(item: Item): void {
    if (this.#items instanceof Set) this.#items.add(item);
    else this.#items = this.#items === undefined ? item : new Set([this.#items, item]);
  }

  deleteItem(item: Item): void {
    const isLast =
      this.#items instanceof Set ? this.#items.delete(item) && this.#items.size === 0 : this.#items === item;
    if (isLast) this.#items = undefined;
  }

  collectOwn(found: Item[]): void {
    if (this.#items instanceof Set) for (const item of this.#items) found.push(item);
    else if (this.#items !== undefined) found.push(this.#items);
  }
}

/** Items filed under names or patterns. A search visits only the branches that can match. */
export class PatternTrie<Item extends object> {
  readonly #root = new Node<Item>("");

  add(levels: readonly Level[], item: Item): void {
    let node = this.#root;
    for (const level of levels) node = node.child(level) ?? node.addChild(level);
    node.addItem(item);
  }

  delete(levels: readonly Level[], item: Item): void {
    const deleteBelow = (node: Node<Item>, depth: number): void => {
      if (depth === levels.length) node.deleteItem(item);
      const child = depth < levels.length ? node.child(levels[depth]) : undefined;
      if (child === undefined) return;
      deleteBelow(child, depth + 1);
      if (child.isEmpty) node.deleteChild(child.level);
    };
    deleteBelow(this.#root, 0);
  }

  /** The items that are filed under exactly these levels. */
  at(levels: readonly Level[]): Item[] {
    const found: Item[] = [];
    let node: Node<Item> | undefined = this.#root;
    for (const level of levels) node = node?.child(level);
    node?.collectOwn(found);
    return found;
  }

  /** The items whose patterns match this name. */
  covering(name: readonly Level[]): Item[] {
    const found: Item[] = [];
    const visit = (node: Node<Item> | undefined, depth: number): void => {
      if (node === undefined) return;
      node.child(ALL_LEVELS)?.collectOwn(found);
      if (depth === name.length) {
        node.collectOwn(found);
        return;
      }
      visit(node.child(name[depth]), depth + 1);
      visit(node.child(ONE_LEVEL), depth + 1);
    };
    visit(this.#root, 0);
    return found;
  }

  /** The items whose patterns match any name that this pattern does. Step by step, as `search` is. */
  *overlapping(pattern: readonly Level[]): Generator<Item | undefined> {
    const pending: [nodes: Iterator<Node<Item>>, depth: number][] = [[[this.#root].values(), 0]];
    for (let top = pending.at(-1); top !== undefined; top = pending.at(-1)) {
      const [nodes, depth] = top;
      const { done, value: node } = nodes.next();
      if (done) {
        pending.pop();
        continue;
      }
      const level = pattern[depth];
      const hasEnded = level === undefined || level === ALL_LEVELS || node.level === ALL_LEVELS;
      const items = hasEnded ? node.items : undefined;
      if (items instanceof Set) yield* items;
      else yield items;
      const wanted: Level[] = level === undefined ? [ALL_LEVELS] : [level, ONE_LEVEL, ALL_LEVELS];
      const children =
        typeof level === "symbol" ? node.children : wanted.flatMap((each) => node.child(each) ?? []).values();
      if (children !== undefined) pending.push([children, level === ALL_LEVELS ? depth : depth + 1]);
    }
  }

  /** The items whose names this pattern matches. */
  coveredBy(pattern: readonly Level[]): Item[] {
    const found: Item[] = [];
    for (const item of this.search(pattern)) if (item !== undefined) found.push(item);
    return found;
  }

  /**
   * The same, step by step: a step that finds nothing gives undefined, so the caller can pause after any amount of work.
   * Items that are added or deleted meanwhile may or may not be found.
   */
  *search(pattern: readonly Level[]): Generator<Item | undefined> {
    const tailDepth = pattern.at(-1) === ALL_LEVELS ? pattern.length - 1 : Infinity;
    // For each depth down to the current one, the nodes that are still to be visited.
    const path: Iterator<Node<Item>>[] = [[this.#root].values()];
    while (path.length > 0) {
      const depth = path.length - 1;
      const { done, value: node } = path[depth].next();
      if (done) {
        path.pop();
        continue;
      }
      const isInTail = depth >= tailDepth;
      const items = isInTail || depth === pattern.length ? node.items : undefined;
      if (items instanceof Set) yield* items;
      else yield items;
      const level = isInTail ? ONE_LEVEL : pattern[depth];
      const children = level === ONE_LEVEL ? node.children : node.childrenNamed(level);
      if (children !== undefined) path.push(children);
    }
  }
}
