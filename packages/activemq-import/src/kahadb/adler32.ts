const MODULUS = 65_521;
/** After this many bytes the sums are reduced, so that they stay small integers. */
const RUN_BYTES = 2048;

/** RFC 1950's checksum, which Node's zlib does not offer by itself. Pass an earlier result to go on from it. */
export function adler32(bytes: Uint8Array, earlier = 1): number {
  let low = earlier & 0xffff;
  let high = earlier >>> 16;
  for (let index = 0; index < bytes.length; ) {
    for (const end = Math.min(index + RUN_BYTES, bytes.length); index < end; index++) {
      low = (low + bytes[index]) | 0;
      high = (high + low) | 0;
    }
    low %= MODULUS;
    high %= MODULUS;
  }
  return high * 0x1_0000 + low;
}
