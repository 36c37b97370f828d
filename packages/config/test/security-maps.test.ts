import { expect, test } from "vitest";
import { errorOf, findingsOf, load, xml } from "./folder.ts";

const bean = (name: string, argument: string) =>
  `<bean class="org.apache.activemq.${name}"><constructor-arg value="${argument}"/></bean>`;
const group = (name: string) => bean("jaas.GroupPrincipal", name);
const logins = (passwords: string, member = group("staff") + group("ops"), more = "") =>
  `<plugins><bean class="org.apache.activemq.security.SimpleAuthenticationPlugin">${more}
    <property name="userGroups"><map><entry key="ada"><set>${member}</set></entry></map></property>
    ${passwords}</bean></plugins>`;
const passwords = (inside: string) => `<property name="userPasswords">${inside}</property>`;

test.each([
  passwords('<map><entry key="ada" value="##a,b"/><entry key="bo" value="x"/></map>'),
  passwords(`<map><entry key="ada"><value>##a,b</value></entry>
    <entry><key><value>bo</value></key><value>x</value></entry></map>`),
  passwords(`<props><prop key="ada">##a,b</prop><prop key="bo">#{'x'}</prop></props>`),
  '<property name="userPasswords" ref="inFile"/>',
])("users come from %s", (form) => {
  const inFile = '<util:properties id="inFile" location="classpath:p.properties"/>';
  const files = { ...xml(logins(form), "", inFile), "p.properties": "ada=##a,b\nbo=x\n" };
  expect(load(files).authentication.users).toEqual([
    { username: "ada", password: "##a,b", groups: ["staff", "ops"] },
    { username: "bo", password: "x", groups: [] },
  ]);
});

test("a principal that is no group, or users beside the maps, stop the start", () => {
  expect(errorOf(xml(logins("", bean("jaas.UserPrincipal", "ada"))))).toContain("<userPrincipal>");
  const users = '<property name="users"><authenticationUser username="a" password="b"/></property>';
  expect(errorOf(xml(logins("", group("g"), users)))).toContain("keep users, or the maps");
});

const call = (target: string, destination: string, name: string, method = "put") =>
  `<bean class="org.springframework.beans.factory.config.MethodInvokingFactoryBean">
    <property name="targetObject" ref="${target}"/><property name="targetMethod" value="${method}"/>
    <property name="arguments"><list>${destination}${group(name)}</list></property></bean>`;
const MAPS = ["r", "w"].map((id) => `<bean id="${id}" class="org.apache.activemq.filter.DestinationMap"/>`).join("");
const ORDERS = bean("command.ActiveMQQueue", "orders.>");
const permissions = (attributes: string, inside = "", beans = "") =>
  xml(
    `<plugins><authorizationPlugin><map><simpleAuthorizationMap ${attributes}>${inside}</simpleAuthorizationMap></map></authorizationPlugin></plugins>`,
    "",
    MAPS + beans,
  );

test("a simpleAuthorizationMap grants what Spring puts in its maps", () => {
  const calls = call("r", ORDERS, "staff") + call("w", bean("command.ActiveMQTopic", "news"), "ops");
  const temporary = '<tempDestinationAuthorizationEntry read="staff"/>';
  const inside = `<tempDestinationAuthorizationEntry>${temporary}</tempDestinationAuthorizationEntry>`;
  expect(load(permissions('readACLs="#r" writeACLs="#w" adminACLs="#w"', inside, calls)).authorization).toMatchObject({
    entries: [
      { queue: [{ name: "orders.>" }], read: ["staff"], write: [], admin: [] },
      { topic: [{ name: "news" }], read: [], write: ["ops"], admin: [] },
      { topic: [{ name: "news" }], read: [], write: [], admin: ["ops"] },
    ],
    tempDestinations: { read: ["staff"], write: [] },
  });
});

test("as in ActiveMQ, an authorizationMap in place of a DestinationMap grants nothing", () => {
  const entries = '<authorizationEntries><authorizationEntry queue=">" read="staff"/></authorizationEntries>';
  const files = permissions("", `<readACLs><authorizationMap>${entries}</authorizationMap></readACLs>`);
  expect(load(files).authorization?.entries).toEqual([]);
  expect(findingsOf(files)).toContainEqual(expect.stringContaining("nobody has the right to read"));
});

test.each([
  [call("r", ORDERS, "staff", "remove"), "expected a call of put"],
  [call("r", ORDERS, "*"), "here it would be everyone"],
])("a call that would mean something else here stops the start", (calls, message) => {
  expect(errorOf(permissions('readACLs="#r"', "", calls))).toContain(message);
});
