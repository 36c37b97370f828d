import fs from "node:fs";
import path from "node:path";
import { temporaryDirectory } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { Program, requireFile, requireProgram } from "./programs.ts";

const ACTIVEMQ_HOME = "/usr/share/activemq";
export const ACTIVEMQ_EXAMPLES = "/usr/share/doc/activemq/examples/conf";

/** The log goes to standard output, where `start` reads it. */
const LOG_CONFIGURATION = `log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout
`;

export interface BrokerXml {
  /** More attributes of `<broker>`, such as `schedulerSupport="true"`. */
  attributes?: string;
  /** Children of `<broker>`, such as `<destinationPolicy>`. Persistence and listeners are added. */
  elements?: string;
}

export interface ActiveMqOptions extends BrokerXml {
  /** Each gets a free port. Without `xml` they are URI schemes, and `openwire` is `tcp`. Default: that and `stomp`. */
  listeners?: string[];
  /** A whole activemq.xml, in place of `attributes` and `elements`. It must listen on loopback only. */
  xml?: (ports: Record<string, number>) => string;
}

/** An activemq.xml with a listener on loopback for each port. */
export function activeMqXml(ports: Record<string, number>, { attributes = "", elements = "" }: BrokerXml = {}): string {
  const connectors = Object.entries(ports).map(
    ([name, port]) =>
      `<transportConnector name="${name}" uri="${name === "openwire" ? "tcp" : name}://127.0.0.1:${port}"/>`,
  );
  return `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
  http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="localhost" useJmx="false" dataDirectory="data" ${attributes}>
    ${elements}
    <persistenceAdapter><kahaDB directory="data/kahadb" journalMaxFileLength="4mb"/></persistenceAdapter>
    <transportConnectors>${connectors.join("")}</transportConnectors>
  </broker>
</beans>
`;
}

/** Starts Debian's ActiveMQ in a temporary folder, and waits until it is ready. It ends with the test file. */
export async function startActiveMq(options: ActiveMqOptions = {}): Promise<ActiveMqProcess> {
  const ports: Record<string, number> = {};
  for (const name of options.listeners ?? ["openwire", "stomp"]) ports[name] = await reservePort();
  const activeMq = new ActiveMqProcess(ports, options.xml?.(ports) ?? activeMqXml(ports, options));
  await activeMq.start();
  return activeMq;
}

export class ActiveMqProcess {
  readonly ports: Record<string, number>;
  /** Its working directory and `activemq.base`. */
  readonly directory = temporaryDirectory();
  readonly configFile = path.join(this.directory, "conf/activemq.xml");
  #program!: Program;

  constructor(ports: Record<string, number>, xml: string) {
    this.ports = ports;
    fs.mkdirSync(path.dirname(this.configFile));
    fs.writeFileSync(this.configFile, xml);
    fs.writeFileSync(path.join(this.directory, "conf/log4j.properties"), LOG_CONFIGURATION);
  }

  /** Starts it again after `stop` or `kill`. */
  async start(): Promise<void> {
    const jar = requireFile(`${ACTIVEMQ_HOME}/bin/activemq.jar`, "activemq");
    const properties = {
      "activemq.home": ACTIVEMQ_HOME,
      "activemq.base": this.directory,
      "activemq.conf": path.dirname(this.configFile),
      "activemq.data": path.join(this.directory, "data"),
      "activemq.classpath": path.dirname(this.configFile),
    };
    const args = [
      ...["-Xmx512M", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"],
      ...Object.entries(properties).map(([name, value]) => `-D${name}=${value}`),
      ...["-jar", jar, "start", `xbean:file:${this.configFile}`],
    ];
    this.#program = new Program(requireProgram("java", "default-jdk-headless"), args, { cwd: this.directory });
    await this.#program.lines.find((line) => /Apache ActiveMQ .* started/.test(line));
  }

  /** kill -9. */
  async kill(): Promise<void> {
    await this.#program.end("SIGKILL");
  }

  async stop(): Promise<void> {
    await this.#program.end("SIGTERM");
  }

  /** kill -9, and a new start on the same ports and data. */
  async crash(): Promise<void> {
    await this.kill();
    await this.start();
  }

  /** Stops it cleanly, unless it was killed, and starts it on the same ports and data. */
  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }
}
