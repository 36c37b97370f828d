import type { X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import { ConfigError, type Problem, type Whereabouts } from "./problems.ts";
import type { ConvertedFiles, SslContextConfig } from "./schema/ssl-context.ts";
import type { Sources } from "./sources.ts";
import { isJceks, type KeyEntry, KeyStoreError, readKeyStore } from "./tls/key-store.ts";

type FileKey = "certificate" | "key" | "keyStore" | "trustStore" | "crlPath";
type Files = Partial<Record<FileKey, string>>;
type Converter = (bytes: Buffer, file: string) => ConvertedFiles;

export function isPem(bytes: Buffer): boolean {
  return bytes.includes("-----BEGIN ");
}

/** Checks that each file is there and can be opened. What Node cannot read as it is comes back as PEM. */
export function convertCertificateFiles(
  context: SslContextConfig,
  sources: Sources,
  locate: (key: string) => Whereabouts,
): ConvertedFiles {
  const pemOnly = requirePem("is not PEM; name a PKCS #12 file or a Java key store as keyStore");
  return convertEach(context, sources, locate, {
    certificate: pemOnly,
    key: pemOnly,
    keyStore: (bytes, file) => convertKeyStore(bytes, file, context),
    trustStore: (bytes, file) => (isPem(bytes) ? {} : convertTrustStore(bytes, file, context.trustStorePassword)),
    crlPath: (bytes) => (isPem(bytes) ? {} : { revocationList: toPem("X509 CRL", bytes) }),
  });
}

/** For the files that are handed to another library, which reads only PEM. */
export function checkCertificateFiles(files: Files, sources: Sources, locate: (key: string) => Whereabouts): void {
  const pemOnly = requirePem("is not PEM");
  convertEach(files, sources, locate, { certificate: pemOnly, key: pemOnly, trustStore: pemOnly });
}

/** Goes on after a file that does not open, so that one run names them all. */
function convertEach(
  files: Files,
  sources: Sources,
  locate: (key: string) => Whereabouts,
  converters: Partial<Record<FileKey, Converter>>,
): ConvertedFiles {
  const converted: ConvertedFiles = {};
  const problems: Problem[] = [];
  for (const [key, convert] of Object.entries(converters)) {
    const file = files[key as FileKey];
    if (file === undefined) continue;
    try {
      Object.assign(converted, convert(sources.bytes(file, locate(key)), file));
    } catch (error) {
      if (!(error instanceof KeyStoreError)) throw error;
      problems.push({ ...locate(key), message: `${file} ${error.message}` });
    }
  }
  if (problems.length > 0) throw new ConfigError(problems);
  return converted;
}

function requirePem(complaint: string): Converter {
  return (bytes) => {
    if (isPem(bytes)) return {};
    throw new KeyStoreError(complaint);
  };
}

function convertKeyStore(bytes: Buffer, file: string, context: SslContextConfig): ConvertedFiles {
  const { keyAlias, keyStorePassword, keyStoreKeyPassword = keyStorePassword } = context;
  if (isPem(bytes)) throw new KeyStoreError("is PEM; name it as certificate and key, and not as keyStore");
  if (keyAlias === undefined && opensInNode(bytes, keyStorePassword)) return {};
  refuseJceks(bytes, file);
  const entry = chooseKey(readKeyStore(bytes, keyStorePassword).keys, keyAlias);
  return { chain: entry.chain.join(""), secretKey: entry.openKey(keyStoreKeyPassword ?? "") };
}

/** Node reads PKCS #12 in today's encryption, and far quicker than JavaScript can. */
function opensInNode(pfx: Buffer, passphrase: string | undefined): boolean {
  try {
    createSecureContext({ pfx, passphrase });
    return true;
  } catch {
    return false;
  }
}

/** Of several keys, Java too prefers one whose certificate is current. */
function chooseKey(keys: readonly KeyEntry[], alias: string | undefined): KeyEntry {
  if (keys.length === 0) throw new KeyStoreError("holds no private key; is it the trust store?");
  const named = keys.filter((key) => alias === undefined || key.alias?.toLowerCase() === alias.toLowerCase());
  if (named.length === 0) {
    throw new KeyStoreError(`has no key "${alias}"; it has ${keys.map((key) => key.alias).join(", ")}`);
  }
  const usable = named.filter(({ chain }) => chain[0].publicKey.asymmetricKeyType !== "dsa");
  if (usable.length === 0) {
    throw new KeyStoreError("holds a DSA key, which today's TLS does not use. Make one with keytool -keyalg RSA");
  }
  return usable.find(({ chain }) => Date.parse(chain[0].validTo) > Date.now()) ?? usable[0];
}

/** As in Java, the certificate of a key in a trust store is trusted too, but not its issuers. */
function convertTrustStore(bytes: Buffer, file: string, password: string | undefined): ConvertedFiles {
  refuseJceks(bytes, file);
  const { keys, trusted } = readKeyStore(bytes, password);
  const certificates: X509Certificate[] = [...trusted, ...keys.map(({ chain }) => chain[0])];
  // With an empty list, Node would trust the public authorities.
  if (certificates.length === 0) throw new KeyStoreError("holds no certificate");
  return { trusted: certificates.join("") };
}

function refuseJceks(bytes: Buffer, file: string): void {
  if (!isJceks(bytes)) return;
  const [source, target] = [file, `${file.replace(/\.\w+$/, "")}-converted.p12`].map(quoteForShell);
  const command = `keytool -importkeystore -srckeystore ${source} -srcstoretype JCEKS -destkeystore ${target} -deststoretype PKCS12`;
  throw new KeyStoreError(`is a JCEKS store. Convert it, and name the result here: ${command}`);
}

function toPem(label: string, der: Buffer): string {
  return `-----BEGIN ${label}-----\n${der.toString("base64").replace(/.{1,64}/g, "$&\n")}-----END ${label}-----\n`;
}

function quoteForShell(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}
