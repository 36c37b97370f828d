import { isProof, newNonce, prove } from "@ferrymq/broker-wire";
import type { Credentials } from "@ferrymq/commands";
import type { ReplicationConnection } from "./replication-connection.ts";

// Each side proves that it has a shared key, and neither sends it. A slave that comes to a master's messaging listener
// has only a user's password, and is given a key for its later visits and for the master's.

export interface Door {
  readonly keys: readonly string[];
  /** Resolves to the key to hand out. Rejects, with the reason, if this user may not replicate. */
  admitUser?(credentials: Credentials): Promise<string>;
}

export async function answerLogin(connection: ReplicationConnection, door: Door): Promise<void> {
  const challenge = newNonce();
  connection.send({ kind: "challenge", nonce: challenge });
  const { nonce, proofs, credentials } = await connection.expect("login");
  const nonces = `${challenge} ${nonce}`;
  if (credentials !== undefined && door.admitUser !== undefined) {
    const key = await door.admitUser(credentials).catch((error: Error) => {
      throw connection.refuse(error.message);
    });
    connection.send({ kind: "admitted", key });
    return;
  }
  const key = door.keys.find((each) => proofs.some((given) => isProof(given, each, `caller ${nonces}`)));
  if (key === undefined) throw connection.refuse("the replication secrets differ");
  connection.send({ kind: "admitted", proof: prove(key, `callee ${nonces}`) });
}

export async function logInByKey(connection: ReplicationConnection, keys: readonly string[]): Promise<void> {
  const nonce = newNonce();
  const nonces = `${(await connection.expect("challenge")).nonce} ${nonce}`;
  connection.send({ kind: "login", nonce, proofs: keys.map((key) => prove(key, `caller ${nonces}`)) });
  const { proof: given } = await connection.expect("admitted");
  if (!keys.some((key) => isProof(given, key, `callee ${nonces}`))) {
    throw connection.close("it did not prove the replication secret");
  }
}

/** Resolves to the key that the master handed out. */
export async function logInByPassword(
  connection: ReplicationConnection,
  credentials: Credentials,
): Promise<string | undefined> {
  await connection.expect("challenge");
  connection.send({ kind: "login", nonce: newNonce(), proofs: [], credentials });
  return (await connection.expect("admitted")).key;
}
