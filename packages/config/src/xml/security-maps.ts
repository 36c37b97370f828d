// Users and permissions that are given as Spring's maps of ActiveMQ's own objects.

import type { Beans } from "./beans.ts";
import { type Draft, type Element, Sourced } from "./element.ts";
import { DESTINATION_READERS } from "./routing.ts";

const INVOKERS = /\.MethodInvoking(Factory)?Bean$/;

/** The `userPasswords` and `userGroups` of a `simpleAuthenticationPlugin`. */
export function readUserMaps(plugin: Element, beans: Beans): Sourced<Draft>[] {
  const groups = new Map<string, string[]>();
  for (const entry of plugin.nested("userGroups", "map").flatMap((map) => map.named("entry"))) {
    groups.set(keyOf(entry, beans), entry.items().flatMap(groupOf));
  }
  const readProperties = (bean: Element): [string, Sourced][] =>
    [...beans.readProperties(bean)].map(([name, text]) => {
      // Spring fills in the placeholders of the XML, and not those of a file that it names.
      const isInline = bean.children.some((prop) => prop.text("key") === name);
      return [name, new Sourced(isInline ? beans.evaluate(text, bean.where()) : text, bean.where())];
    });
  const passwords = plugin.readEach("userPasswords", {
    map: (map) => map.named("entry").map((entry): [string, Sourced] => [keyOf(entry, beans), passwordOf(entry, beans)]),
    props: readProperties,
    properties: readProperties,
  });
  if (plugin.beansOf("users").length > 0 && groups.size + passwords.length > 0) {
    plugin.note("blocks", "in ActiveMQ, users and the two maps overwrite each other; keep users, or the maps");
  }
  return [...new Map(passwords.flat())].map(
    ([username, password]) => new Sourced({ username, password, groups: groups.get(username) }, password.where),
  );
}

/** The entries of a `simpleAuthorizationMap`. Its three maps have no setter, so Spring must call `put` on them. */
export function readAclMaps(map: Element, beans: Beans): Sourced[] {
  return ["read", "write", "admin"].flatMap((right) => {
    const entries = map.readEach(`${right}ACLs`, {
      destinationMap: (acls) => callsOn(acls, beans).flatMap((call) => readPut(call, right)),
      authorizationMap(acls) {
        acls.judge("differs", "as in ActiveMQ, it grants nothing here; make it the plugin's own map");
        return [];
      },
    });
    if (entries.flat().length === 0) map.note("differs", `as in ActiveMQ, nobody has the right to ${right}`);
    return entries.flat();
  });
}

function callsOn(target: Element, beans: Beans): Element[] {
  const id = target.attributes.get("id")?.text;
  return beans.all.filter((bean) => INVOKERS.test(bean.name) && bean.attributes.get("targetObject")?.text === `#${id}`);
}

function readPut(call: Element, right: string): Sourced[] {
  call.accept().text("targetObject");
  const [destination, principal] = call.beansOf("arguments");
  const groups = principal === undefined ? [] : groupOf(principal);
  const kind = destination?.name;
  if (call.text("targetMethod") !== "put" || groups.length === 0 || (kind !== "queue" && kind !== "topic")) {
    return call.fail("expected a call of put, with a queue or topic and a GroupPrincipal");
  }
  if (groups.includes("*")) principal.fail("to ActiveMQ this * is a group's name, and here it would be everyone");
  const destinations = DESTINATION_READERS[kind](destination.accept());
  return destinations.map(({ value }) => call.entry({ ...(value as object), [right]: groups }));
}

/** Any other principal stays unread, and so stops the start. */
function groupOf(principal: Element): string[] {
  if (principal.name !== "groupPrincipal") return [];
  return [principal.accept().text("constructor-arg") ?? principal.fail("expected the group's name")];
}

function keyOf(entry: Element, beans: Beans): string {
  return entry.text("key") ?? valueIn(entry.named("key").at(0), beans) ?? entry.fail("expected a key");
}

function passwordOf(entry: Element, beans: Beans): Sourced {
  return new Sourced(entry.text("value") ?? valueIn(entry, beans) ?? entry.fail("expected a value"), entry.where());
}

function valueIn(parent: Element | undefined, beans: Beans): string | undefined {
  const value = parent?.named("value").at(0);
  return value && beans.evaluate(value.content, value.where());
}
