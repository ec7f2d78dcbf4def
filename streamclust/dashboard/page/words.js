// Numbers and times as text.

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const CALENDAR = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
const EARLIEST_DATE = 1e8; // epoch seconds, in 1973; less is an offset or a time of day

export const share = (value) => value.toFixed(2);

/** A lower bound is rounded down, or it would seem to reach a gate that it misses. */
export const lowShare = (value) => share(Math.floor(value * 100 + 1e-9) / 100);

export const count = (number) => number.toLocaleString("en");

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}${/[.?]$/.test(text) ? "" : "."}`;

export const naturalOrder = new Intl.Collator(undefined, { numeric: true }).compare;

export function talkTime(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

/** Empty if there is no time, or none that a calendar has. */
export function clockTime(epochSeconds, withDate = false) {
  if (typeof epochSeconds === "number" && epochSeconds >= 0 && epochSeconds < EARLIEST_DATE) {
    const parts = [epochSeconds / 3600, (epochSeconds / 60) % 60, epochSeconds % 60];
    return parts.map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
  }
  const date = new Date((epochSeconds ?? NaN) * 1000);
  return Number.isNaN(date.getTime()) ? "" : (withDate ? CALENDAR : CLOCK).format(date);
}
