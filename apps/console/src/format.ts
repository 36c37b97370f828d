const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ONE_DECIMAL = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const LONGEST_NAME_SHOWN = 512;
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const TIME_UNITS = [
  { name: "d", seconds: 86_400 },
  { name: "h", seconds: 3600 },
  { name: "min", seconds: 60 },
  { name: "s", seconds: 1 },
];
const PROTOCOL_NAMES = new Map([
  ["mqtt", "MQTT"],
  ["stomp", "STOMP"],
  ["amqp", "AMQP"],
  ["openwire", "OpenWire"],
  ["rest", "REST"],
]);

export function formatNumber(value: number): string {
  return (value < 100 ? ONE_DECIMAL : WHOLE).format(value);
}

export function formatCompact(value: number): string {
  return COMPACT.format(value);
}

export function formatCount(count: number, noun: string): string {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  return `${formatNumber(bytes / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

/** In its two largest units: `3 h 20 min`. */
export function formatDuration(milliseconds: number): string {
  const seconds = Math.floor(milliseconds / 1000);
  const index = TIME_UNITS.findIndex((unit) => seconds >= unit.seconds);
  if (index < 0) return "0 s";
  const [large, small] = TIME_UNITS.slice(index);
  const rest = small === undefined ? 0 : Math.floor((seconds % large.seconds) / small.seconds);
  const start = `${Math.floor(seconds / large.seconds)} ${large.name}`;
  return rest === 0 ? start : `${start} ${rest} ${small.name}`;
}

/** In the browser's time zone, as are all times that the console shows. */
export function formatClock(at: number): string {
  const date = new Date(at);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(twoDigits).join(":");
}

export function formatPreciseClock(at: number): string {
  return `${formatClock(at)}.${String(at % 1000).padStart(3, "0")}`;
}

export function formatDateTime(at: number): string {
  const date = new Date(at);
  // A sender may put any number in a timestamp.
  if (Number.isNaN(date.getTime())) return String(at);
  return `${date.getFullYear()}-${twoDigits(date.getMonth() + 1)}-${twoDigits(date.getDate())} ${formatClock(at)}`;
}

export function formatProtocol(protocol: string): string {
  return PROTOCOL_NAMES.get(protocol.toLowerCase()) ?? capitalise(protocol);
}

/** A name may have 65,535 characters. */
export function shortened(name: string): string {
  const half = LONGEST_NAME_SHOWN / 2;
  return name.length > LONGEST_NAME_SHOWN ? `${name.slice(0, half)}…${name.slice(-half)}` : name;
}

export function capitalise(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

function twoDigits(value: number): string {
  return String(value).padStart(2, "0");
}
