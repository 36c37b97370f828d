// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the configuration's own placeholders

import { hostname } from "node:os";
import { expect, test } from "vitest";
import { errorOf, load, xml } from "./folder.ts";

const env = { ACTIVEMQ_OPTS: `-Xmx1G -Dsite=eu "-Dmotto=on time" -Dquay='pier 9'`, POD: "mq-0", BROKER_NAME: "ferry" };
const nameOf = (text: string, beans = "", files = {}) =>
  load({ ...xml("", `brokerName="${text}"`, beans), ...files }, env).brokerName;

test.each([
  ["#{systemProperties['site']}", "eu"],
  ["#{systemProperties[site]}-#{ systemProperties.motto }-${quay}", "eu-on time-pier 9"],
  ["#{systemProperties['gone'] ?: 'it''s}'}", "it's}"],
  ["#{systemProperties.getProperty('gone', 'other')}", "other"],
  ["#{systemEnvironment['POD']}", "mq-0"],
  ["#{environment['broker.name']}#{environment.site}", "ferryeu"],
  ["#{systemEnvironment['POD'] != null ? 'pod-' + systemEnvironment['POD'] : 'alone'}", "pod-mq-0"],
  ["#{T(java.lang.System).getenv('POD')}#{T(System).getenv()['POD']}#{T(System).getProperty('site')}", "mq-0mq-0eu"],
  ["#{T(java.net.InetAddress).getLocalHost().getHostName()}", hostname()],
  ["#{61616 + 2 * (${offset:5} - 1)}", "61624"],
  ["a#{systemProperties['gone']}", "a"],
  ["#{systemProperties['gone']}", "localhost"],
  ["${gone:#{null}}", "localhost"],
  ["##{systemProperties['site']}", "eu"],
  ["##1", "#1"],
  ["#null", "localhost"],
])("%s is %s", (text, name) => {
  expect(nameOf(text)).toBe(name);
});

test.each(["#{settings.hunter2}", "#{T(Runtime).getRuntime().hunter2()}", "#{'hunter2' hunter2}", "#{}"])(
  "%s needs Java, and is not repeated in the message",
  (text) => {
    const message = errorOf(xml("", `brokerName="${text}"`));
    expect(message).toMatch(/^activemq.xml:2: <broker brokerName>: only Java/);
    expect(message).not.toContain("hunter2");
  },
);

test("an expression may read a bean of properties, or name a bean", () => {
  const beans = '<util:properties id="site" location="site.properties"><prop key="b">inline</prop></util:properties>';
  expect(nameOf("#{site['a']}-#{site.b}", beans, { "site.properties": "a=filed" })).toBe("filed-inline");
  const config = load(xml("", 'persistenceAdapter="#{store}"', '<kahaDB id="store" directory="/s"/>'));
  expect(config.persistenceAdapter.journal.directory).toBe("/s");
});

test("the old configurer prefers its files; the newer one prefers the environment, under a variable's name too", () => {
  const files = { "p.properties": "site=filed\nbroker.name=filed" };
  const configurer = (name: string, more = "") =>
    `<bean class="a.${name}"><property name="location" value="p.properties"/>${more}</bean>`;
  const both = (beans: string) => nameOf("${site} ${broker.name}", beans, files);
  const environment = '<property name="environment"><bean class="a.StandardEnvironment"/></property>';

  expect(both(configurer("PropertyPlaceholderConfigurer"))).toBe("filed filed");
  expect(both(configurer("PropertySourcesPlaceholderConfigurer", environment))).toBe("eu ferry");
  expect(both('<context:property-placeholder location="p.properties"/>')).toBe("eu ferry");
  expect(both('<context:property-placeholder location="p.properties" local-override="true"/>')).toBe("filed filed");
});

test("a configurer's own properties are defaults for its files", () => {
  const beans = `<bean class="a.PropertyPlaceholderConfigurer"><property name="location" value="p.properties"/>
    <property name="properties"><props><prop key="a">own</prop><prop key="b">own</prop></props></property></bean>`;
  expect(nameOf("${a} ${b}", beans, { "p.properties": "a=filed" })).toBe("filed own");
});

test("nested beans count only under their profile", () => {
  const files = {
    "activemq.xml": `<beans><beans profile="!live"><broker brokerName="trial"/></beans>
      <beans profile="live"><broker brokerName="live"/></beans></beans>`,
  };
  expect(load(files).brokerName).toBe("trial");
  expect(load(files, { SPRING_PROFILES_ACTIVE: "live" }).brokerName).toBe("live");
});

test("a broker may be written as a plain bean", () => {
  const queue = '<bean class="org.apache.activemq.command.ActiveMQQueue"><constructor-arg value="a"/></bean>';
  const config = load({
    "activemq.xml": `<beans><bean class="org.apache.activemq.broker.BrokerService">
      <property name="destinations"><list>${queue}</list></property>
      <property name="transportConnectorURIs"><list><value>tcp://127.0.0.1:1?trace=true</value><value>vm://a</value>
        <value>mqtt://127.0.0.1:2</value></list></property></bean></beans>`,
  });
  expect(config.destinations).toMatchObject([{ queue: { name: "a" } }]);
  expect(config.transportConnectors.map(({ port }) => port)).toEqual([1, 2]);
});
