import type { Slices } from "../slices.ts";
import type { Bean, Family, Member } from "./bean.ts";
import { LazyArray } from "./lazy-json.ts";
import { canonical, namePart } from "./object-name.ts";

/** The wanted ones among these members of a family, as beans. */
export async function* beansOf<Subject>(
  slices: Slices,
  family: Family<Subject>,
  members: Iterable<Member<Subject>>,
  isWanted: (bean: Bean<Subject>) => boolean,
): AsyncIterable<Bean<Subject>> {
  const { domain, type } = family;
  const familyKeys = Object.entries(family.keys);
  for (const member of members) {
    if (member !== undefined) {
      const [ownKeys, subject] = member;
      const keys = new Map(familyKeys.map(([key, value]) => [key, value ?? namePart(ownKeys[key])]));
      const bean = { name: { domain, keys, isOpen: false }, type, subject };
      if (isWanted(bean)) yield bean;
    }
    if (slices.step()) await slices.next();
  }
}

/** The value of an attribute that lists beans. */
export function namesOf<Subject>(
  slices: Slices,
  family: Family<Subject>,
  members: Iterable<Member<Subject>> = family.members(),
  isWanted: (subject: Subject) => boolean = () => true,
): LazyArray {
  async function* names(): AsyncIterable<object> {
    for await (const { name } of beansOf(slices, family, members, ({ subject }) => isWanted(subject))) {
      yield { objectName: canonical(name) };
    }
  }
  return new LazyArray(names());
}
