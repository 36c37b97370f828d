import { ByteReader, transactionIdOf } from "@ferrymq/openwire/stored-form";

const SENT = "+".charCodeAt(0);

/** What a prepared transaction has done to a row. */
export interface PendingOperation {
  readonly transactionId: string;
  /** It sent the message. Otherwise it has acknowledged it. */
  readonly isSend: boolean;
  /** In a subscription's row: the last message that it has acknowledged. */
  readonly lastAcknowledged: number;
}

/** Reads an `XID` column, which is Base64. Throws a `WireError`. */
export function readXid(column: unknown): PendingOperation | undefined {
  if (column === null) return undefined;
  const input = new ByteReader(Buffer.from(String(column), "base64"));
  const [sign, lastAcknowledged, _priority] = [input.uint8(), input.int64(), input.uint8()];
  const formatId = input.int32();
  const globalId = input.bytes(input.int16());
  const branchQualifier = input.bytes(input.remaining);
  const transactionId = transactionIdOf({ kind: "xaTransactionId", formatId, globalId, branchQualifier });
  return { transactionId, isSend: sign === SENT, lastAcknowledged };
}
