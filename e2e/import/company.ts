import fs from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { temporaryDirectory } from "../../test-support/files.ts";
import { reservePort } from "../../test-support/ports.ts";
import { ActiveMqProcess } from "../support/activemq.ts";
import { adminClient } from "../support/admin.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { outputOf, Program, requireFile, requireProgram } from "../support/programs.ts";

const SOURCES = path.join(import.meta.dirname, "java");
const LIGHT_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];
/** What Debian's ActiveMQ needs for JDBC and MQTT, and does not have on its class path. */
const MORE_JARS = {
  postgresql: "libpostgresql-jdbc-java",
  "mariadb-java-client": "libmariadb-java",
  "commons-dbcp": "libcommons-dbcp-java",
  "commons-pool": "libcommons-dbcp-java",
  "jaxb-api": "libjaxb-api-java",
  "mqtt-client": "libmqtt-client-java",
  hawtdispatch: "libmqtt-client-java",
  "hawtdispatch-transport": "libmqtt-client-java",
};

/** Small files that are cleaned up, and whose acknowledgements are compacted, several times a second. */
export const EAGER_KAHADB = `journalMaxFileLength="64kb" checkpointInterval="300" cleanupInterval="300"
  compactAcksAfterNoGC="1" compactAcksIgnoresStoreGrowth="true" enableJournalDiskSyncs="false" enableIndexDiskSyncs="false"`;

export interface Installation {
  /** The child of `<persistenceAdapter>`. */
  adapter: string;
  attributes?: string;
  beans?: string;
}

function moreJars(): string[] {
  return Object.entries(MORE_JARS).map(([name, from]) => requireFile(`/usr/share/java/${name}.jar`, from));
}

/** An ActiveMQ that is yet to be started. Its paths begin with `DATA`, which becomes its own data directory. */
export async function newActiveMq({ adapter, attributes = "", beans = "" }: Installation): Promise<ActiveMqProcess> {
  const ports: Record<string, number> = {};
  for (const name of ["openwire", "stomp", "mqtt", "virtual"]) ports[name] = await reservePort();
  const activeMq = new ActiveMqProcess(ports, "");
  const xml = `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans.xsd
    http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
    <broker xmlns="http://activemq.apache.org/schema/core" brokerName="shop" useJmx="false" dataDirectory="DATA"
      schedulerSupport="true" advisorySupport="false" ${attributes}>
      <destinationPolicy><policyMap><policyEntries>
        <policyEntry queue="ranked" prioritizedMessages="true"/>
        <policyEntry topic="ranked.news" prioritizedMessages="true"/>
        <policyEntry queue="counted" persistJMSRedelivered="true"/>
      </policyEntries></policyMap></destinationPolicy>
      <persistenceAdapter>${adapter}</persistenceAdapter>
      <transportConnectors>
        <transportConnector name="openwire" uri="tcp://127.0.0.1:${ports.openwire}"/>
        <transportConnector name="stomp" uri="stomp://127.0.0.1:${ports.stomp}"/>
        <transportConnector name="mqtt" uri="mqtt://127.0.0.1:${ports.mqtt}"/>
        <transportConnector name="virtual"
          uri="mqtt://127.0.0.1:${ports.virtual}?transport.subscriptionStrategy=mqtt-virtual-topic-subscriptions"/>
      </transportConnectors>
    </broker>
    ${beans}
  </beans>`;
  fs.writeFileSync(activeMq.configFile, xml.replaceAll("DATA", dataOf(activeMq)));
  fs.mkdirSync(path.join(activeMq.directory, "lib"));
  for (const jar of moreJars()) fs.symlinkSync(jar, path.join(activeMq.directory, "lib", path.basename(jar)));
  return activeMq;
}

export const dataOf = (activeMq: ActiveMqProcess) => path.join(activeMq.directory, "data");

/** Another installation, with the same configuration and a copy of the data. Returns its `activemq.xml`. */
export function copyOf(activeMq: ActiveMqProcess): string {
  const directory = temporaryDirectory();
  fs.cpSync(dataOf(activeMq), path.join(directory, "data"), { recursive: true });
  const file = path.join(directory, "activemq.xml");
  fs.writeFileSync(file, fs.readFileSync(activeMq.configFile, "utf8").replaceAll(activeMq.directory, directory));
  return file;
}

/** By who got them: what `Drain.java` prints of each message. `job` and `branches` list those. */
export type Deliveries = Record<string, string[]>;

/** The Java programs of a company that uses ActiveMQ. */
export class Company {
  readonly #program: Program;

  static async start(): Promise<Company> {
    const classes = temporaryDirectory();
    const library = requireFile("/usr/share/activemq/lib", "activemq");
    const jars = [library, `${library}/optional`].flatMap((folder) =>
      fs.readdirSync(folder).map((name) => `${folder}/${name}`),
    );
    const usable = jars.filter((jar) => jar.endsWith(".jar") && !jar.includes("log4j") && fs.existsSync(jar));
    const classPath = [classes, ...usable, ...moreJars()].join(path.delimiter);
    await outputOf(requireProgram("javac", "default-jdk-headless"), [
      ...LIGHT_JVM.map((option) => `-J${option}`),
      ...["-encoding", "UTF-8", "-proc:none", "-cp", classPath, "-d", classes],
      ...fs.readdirSync(SOURCES).map((name) => path.join(SOURCES, name)),
    ]);
    const options = [...LIGHT_JVM, "-Duser.timezone=UTC", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"];
    const java = requireProgram("java", "default-jdk-headless");
    return new Company(new Program(java, [...options, "-cp", classPath, "Company"], { cwd: classes }));
  }

  constructor(program: Program) {
    this.#program = program;
  }

  /** Returns what it printed. */
  async run(command: string): Promise<string[]> {
    this.#program.child.stdin.write(`${command}\n`);
    return this.#untilDone();
  }

  /** Ends the broker in the middle of its clients' work. */
  async workUntil(end: () => Promise<void>): Promise<void> {
    this.#program.child.stdin.write("work-until-cut-off\n");
    expect(await this.#program.lines.next()).toBe("working");
    await end();
    await this.#untilDone();
  }

  async drainActiveMq(configFile: string, port: number): Promise<Deliveries> {
    const deliveries = deliveriesIn(await this.run(`drain-activemq ${configFile} tcp://127.0.0.1:${port}`));
    // After kill -9 it may replay a repeating job on top of an index that has it, and would then fire it twice.
    return { ...deliveries, job: [...new Set(deliveries.job)] };
  }

  async drainFerryMq(broker: BrokerProcess): Promise<Deliveries> {
    const { items } = await adminClient(broker).call("listScheduled", {});
    const jobs = items.map(({ id, dueAt, repeatsLeft }) => {
      return `job\t${id}\t${new Date(dueAt).toISOString().slice(0, 19).replace("T", " ")}\t${repeatsLeft}`;
    });
    return deliveriesIn([...jobs, ...(await this.run(`drain tcp://127.0.0.1:${broker.ports.openwire}`))]);
  }

  /** Each is a receiver's name and a message's id. */
  async drainAgain(broker: BrokerProcess): Promise<string[]> {
    const lines = await this.run(`drain-again tcp://127.0.0.1:${broker.ports.openwire}`);
    return lines.map((line) => line.replace(/ on .*\t\[([^,]+),.*/, " $1"));
  }

  async #untilDone(): Promise<string[]> {
    const lines: string[] = [];
    for (let line = await this.#program.lines.next(); line !== "done"; line = await this.#program.lines.next()) {
      if (line.startsWith("failed")) throw new Error(line);
      lines.push(line);
    }
    return lines;
  }
}

function deliveriesIn(lines: string[]): Deliveries {
  const deliveries: Deliveries = {};
  for (const [receiver, ...fields] of lines.map((line) => line.split("\t"))) {
    deliveries[receiver] ??= [];
    deliveries[receiver].push(fields.join(" "));
  }
  return deliveries;
}
