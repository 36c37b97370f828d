import { ConfigError, type Whereabouts } from "./problems.ts";
import type { Sources } from "./sources.ts";

/** The first bytes of JKS and of JCEKS. */
const JAVA_STORE_MAGIC = ["feedfeed", "cececece"];

const FILE_KEYS = ["certificate", "key", "keyStore", "trustStore", "crlPath"] as const;
type FileKey = (typeof FILE_KEYS)[number];

export function isPem(bytes: Buffer): boolean {
  return bytes.includes("-----BEGIN ");
}

/** Checks that each file is there and in a format that Node reads; if not, gives the command that converts it. */
export function checkCertificateFiles(
  files: Partial<Record<FileKey, string>>,
  sources: Sources,
  locate: (key: string) => Whereabouts,
): void {
  const problems = FILE_KEYS.flatMap((key) => {
    const file = files[key];
    const message = file && formatProblem(key, file, sources.bytes(file, locate(key)));
    return message ? [{ ...locate(key), message }] : [];
  });
  if (problems.length > 0) throw new ConfigError(problems);
}

function formatProblem(key: FileKey, file: string, bytes: Buffer): string | undefined {
  const isJavaStore = JAVA_STORE_MAGIC.includes(bytes.toString("hex", 0, 4));
  const stem = file.replace(/\.\w+$/, "");
  const [source, pkcs12, pem] = [file, `${stem}-converted.p12`, `${stem}-converted.pem`].map(quoteForShell);
  const convert = (what: string, command: string): string =>
    `${file} is ${what}. Convert it, and name the result here: ${command}`;

  if (key === "keyStore") {
    if (isPem(bytes)) return `${file} is PEM; name it as certificate and key, since keyStore is for PKCS #12`;
    const command = `keytool -importkeystore -srckeystore ${source} -destkeystore ${pkcs12} -deststoretype PKCS12`;
    return isJavaStore ? convert("a Java key store", command) : undefined;
  }
  if (isPem(bytes)) return undefined;
  if (key === "trustStore") {
    return convert(isJavaStore ? "a Java key store" : "not PEM", `keytool -list -rfc -keystore ${source} > ${pem}`);
  }
  if (key === "crlPath") return convert("not PEM", `openssl crl -inform DER -in ${source} -out ${pem}`);
  return `${file} is not PEM; name a PKCS #12 file or a Java key store as keyStore`;
}

function quoteForShell(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}
