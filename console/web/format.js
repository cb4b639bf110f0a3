// Numbers and times as text. Times are in the browser's zone, which they name.

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });
const dates = new Intl.DateTimeFormat("en", {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
  timeZoneName: "short",
});

/** @param {number} value */
export const number = (value) => numbers.format(value);

/**
 * @param {number} value
 * @param {string} noun
 */
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {string} time In RFC 3339. */
export const dateTime = (time) => dates.format(new Date(time));

/** @param {number} seconds */
export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${Math.round(seconds)}s`;
  if (minutes < 60) return `${minutes}m`;
  if (minutes >= 48 * 60) return `${Math.round(minutes / (24 * 60))}d`;
  return `${Math.floor(minutes / 60)}h${minutes % 60 > 0 ? ` ${minutes % 60}m` : ""}`;
}

/**
 * @param {string} from
 * @param {string} to
 */
export const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

/**
 * Such as "in 2h 5m" or "30s ago".
 * @param {string} time
 * @param {string} now
 */
export function relative(time, now) {
  const seconds = secondsBetween(now, time);
  return seconds >= 1 ? `in ${duration(seconds)}` : `${duration(Math.abs(seconds))} ago`;
}

/**
 * An enumerator as a word: "NOT_IDLE" is "Not idle".
 * @param {string} name
 */
export const word = (name) => name.charAt(0) + name.slice(1).toLowerCase().replaceAll("_", " ");
