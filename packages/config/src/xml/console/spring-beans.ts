import { splitNames } from "../../schema/values.ts";
import type { Beans } from "../beans.ts";
import type { Element } from "../element.ts";
import { type ConsoleSetup, type LoginSource, UNKNOWN_LOGIN_SERVICE } from "./setup.ts";
import { readSpringConnectors } from "./spring-connectors.ts";

/** The `jetty.xml` of ActiveMQ up to 6.2, which sets Jetty up as Spring beans. */
export function readJettyBeans(all: readonly Element[], beans: Beans): ConsoleSetup {
  const named = (pattern: RegExp): Element | undefined => all.find(({ name }) => pattern.test(name));
  const withId = (id: string): Element | undefined => all.find((bean) => bean.attributes.get("id")?.text === id);
  const [viewing, changing] = [withId("securityConstraint"), withId("adminSecurityConstraint")];
  const isOpen = viewing?.flag("authenticate") === false && changing?.flag("authenticate") !== true;
  // ActiveMQ 5 asks for an admin only to change something. Later releases ask for one on every page.
  const isForAdminsOnly = all.some(
    (bean) => bean.attributes.get("constraint")?.text === "#adminSecurityConstraint" && coversConsole(bean),
  );
  return {
    ...readSpringConnectors(all, beans),
    includedAddresses: addressRules(all, "include"),
    excludedAddresses: addressRules(all, "exclude"),
    logins: isOpen ? { kind: "none" } : loginSource(named(/\.\w*LoginService$/), beans),
    adminGroups: changing?.setting("roles"),
    viewerGroups: isForAdminsOnly ? [] : viewing?.setting("roles"),
  };
}

function coversConsole(mapping: Element): boolean {
  return splitNames(mapping.text("pathSpec") ?? "").includes("/admin/*");
}

/** Each rule is a bean that calls a method of the `InetAccessHandler`. */
function addressRules(all: readonly Element[], method: "include" | "exclude"): string[] {
  const calls = all.filter((bean) => bean.attributes.get("targetMethod")?.text === method);
  return calls.flatMap((call) => splitNames(call.text("arguments") ?? ""));
}

function loginSource(service: Element | undefined, { placeholders }: Beans): LoginSource | undefined {
  if (service === undefined) return undefined;
  if (service.name.endsWith(".HashLoginService")) {
    return { kind: "realm", file: service.setting("config", (text) => placeholders.pathOf(text)) };
  }
  if (service.name.endsWith(".JAASLoginService")) return { kind: "jaas", entry: service.text("loginModuleName") };
  return service.fail(UNKNOWN_LOGIN_SERVICE);
}
