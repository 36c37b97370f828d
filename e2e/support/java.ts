import fs from "node:fs";
import path from "node:path";
import { temporaryDirectory } from "../../test-support/files.ts";
import { outputOf, Program, requireFile, requireProgram } from "./programs.ts";

const SOURCES = path.join(import.meta.dirname, "../openwire/java");

const JARS = {
  "libactivemq-java": [
    "activemq-client",
    "geronimo-jms_1.1_spec",
    "geronimo-j2ee-management-1.1-spec",
    "hawtbuf",
    "slf4j-api",
    "slf4j-nop",
  ],
  "libxstream-java": ["xstream", "xpp3"],
  "libspring-jms-java": [
    "commons-logging",
    ...["aop", "beans", "context", "core", "jms", "messaging", "transaction"].map((part) => `spring3-${part}`),
  ],
};

function jarsOf(debianPackage: keyof typeof JARS): string[] {
  return JARS[debianPackage].map((name) => requireFile(`/usr/share/java/${name}.jar`, debianPackage));
}

export function activeMqClientJars(): string[] {
  return jarsOf("libactivemq-java");
}

/** The features of a Java class, each as [its name in words, its name for `run`]. */
export function featuresOf(className: string): [string, string][] {
  const source = fs.readFileSync(path.join(SOURCES, `${className}.java`), "utf8");
  return [...source.matchAll(/public static void (\w+)\(Jms jms\)/g)].map(([, method]) => [
    method.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`),
    `${className}.${method}`,
  ]);
}

/** Compiles the Java test program, and starts one JVM with ActiveMQ's own client. `launcher` goes before `java`. */
export async function startJava(jvmOptions: string[] = [], launcher: string[] = []): Promise<JavaProgram> {
  const classes = temporaryDirectory();
  const classPath = [
    classes,
    ...activeMqClientJars(),
    ...jarsOf("libspring-jms-java"),
    ...jarsOf("libxstream-java"),
  ].join(path.delimiter);
  const sources = fs.readdirSync(SOURCES).map((file) => path.join(SOURCES, file));
  const lightJvm = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];
  await outputOf(requireProgram("javac", "default-jdk-headless"), [
    ...lightJvm.map((option) => `-J${option}`),
    ...["-encoding", "UTF-8", "-proc:none", "-cp", classPath, "-d", classes, ...sources],
  ]);
  const java = requireProgram("java", "default-jdk-headless");
  const [program, ...args] = [...launcher, java, ...lightJvm, ...jvmOptions, "-cp", classPath, "Driver"];
  return new JavaProgram(new Program(program, args));
}

export class JavaProgram {
  readonly #program: Program;
  #runs = 0;

  constructor(program: Program) {
    this.#program = program;
  }

  /** Starts a feature, and returns the name of its queue and topic. */
  begin(feature: string, url: string): string {
    const name = `test.run${++this.#runs}`;
    this.tell(`run ${feature} ${url} ${name}`);
    return name;
  }

  /** Resolves to "passed", or to "failed" and the reason. */
  async run(feature: string, url: string, broker?: { crash(): Promise<unknown> }): Promise<string> {
    this.begin(feature, url);
    for (;;) {
      const line = await this.hear();
      if (line !== "restart" || broker === undefined) return line;
      await broker.crash();
      this.tell("restarted");
    }
  }

  tell(line: string): void {
    this.#program.child.stdin.write(`${line}\n`);
  }

  hear(): Promise<string> {
    return this.#program.lines.next();
  }
}
