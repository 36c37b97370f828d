import fc from "fast-check";
import { expect, test } from "vitest";
import { ChangeList } from "../src/retained/change-list.ts";

test("a ChangeList that changes while it is read gives what a Set would", () => {
  const step = fc.tuple(fc.constantFrom("change", "change", "remove", "read"), fc.nat(6));
  fc.assert(
    fc.property(fc.array(step, { maxLength: 80, size: "max" }), (steps) => {
      const [list, set, changes] = [new ChangeList(), new Set(), new Map()];
      const [fromList, fromSet] = [list.items(), set.values()];
      for (const [operation, item] of steps) {
        if (operation === "read") expect(fromList.next().value).toBe(fromSet.next().value);
        else if (set.delete(item)) list.remove(changes.get(item));
        if (operation !== "change") continue;
        set.add(item);
        changes.set(item, list.append(item));
      }
      expect([...list.items()]).toEqual([...set]);
    }),
  );
});
