import { ALL_LEVELS, type Level, ONE_LEVEL } from "./destination.ts";

/** In a fleet nearly every node has one child or one item, and a Map or Set for each would cost several times as much. */
class Node<Item extends object> {
  readonly level: Level;
  #children: Node<Item> | Map<Level, Node<Item>> | undefined;
  #items: Item | Set<Item> | undefined;

  constructor(level: Level) {
    this.level = level;
  }

  get isEmpty(): boolean {
    return this.#children === undefined && this.#items === undefined;
  }

  get children(): Iterable<Node<Item>> {
    if (this.#children instanceof Map) return this.#children.values();
    return this.#children === undefined ? [] : [this.#children];
  }

  child(level: Level): Node<Item> | undefined {
    if (this.#children instanceof Map) return this.#children.get(level);
    return this.#children?.level === level ? this.#children : undefined;
  }

  addChild(level: Level): Node<Item> {
    const child = new Node<Item>(level);
    if (this.#children instanceof Node) this.#children = new Map([[this.#children.level, this.#children]]);
    this.#children = this.#children?.set(level, child) ?? child;
    return child;
  }

  deleteChild(level: Level): void {
    if (this.#children instanceof Map && this.#children.size > 1) this.#children.delete(level);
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

  collectAll(found: Item[]): void {
    this.collectOwn(found);
    for (const child of this.children) child.collectAll(found);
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

  /** The items whose names this pattern matches. */
  coveredBy(pattern: readonly Level[]): Item[] {
    const found: Item[] = [];
    const visit = (node: Node<Item> | undefined, depth: number): void => {
      if (node === undefined) return;
      const level = pattern[depth];
      if (depth === pattern.length) {
        node.collectOwn(found);
      } else if (level === ALL_LEVELS) {
        if (depth === pattern.length - 1) node.collectAll(found);
      } else if (level === ONE_LEVEL) {
        for (const child of node.children) visit(child, depth + 1);
      } else {
        visit(node.child(level), depth + 1);
      }
    };
    visit(this.#root, 0);
    return found;
  }
}
