import { BlockList, isIP, SocketAddress } from "node:net";

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 4 ? "ipv4" : "ipv6";
}

/** As a listener reports it. Undefined if the text is no IP address. */
export function canonicalAddress(text: string): string | undefined {
  if (isIP(text) === 0) return undefined;
  return new SocketAddress({ address: text, family: familyOf(text) }).address.replace(/^::ffff:(?=\d+\.)/, "");
}

/** An address, or one with a prefix length such as `10.0.0.0/8`. */
export function isSubnet(text: string): boolean {
  const [, address = "", length = "0"] = /^([^/]+)(?:\/(\d+))?$/.exec(text) ?? [];
  return isIP(address) !== 0 && Number(length) <= (isIP(address) === 4 ? 32 : 128);
}

export function subnetList(subnets: readonly string[]): BlockList {
  const list = new BlockList();
  for (const [address, length] of subnets.map((subnet) => subnet.split("/"))) {
    if (length === undefined) list.addAddress(address, familyOf(address));
    else list.addSubnet(address, Number(length), familyOf(address));
  }
  return list;
}

export function isInSubnets(address: string, subnets: BlockList): boolean {
  return isIP(address) !== 0 && subnets.check(address, familyOf(address));
}
