// Numbers, times and labels as the page writes them.

export const NONE = "–";
export const GENDERS = { all: "All", female: "Women", male: "Men" };

const significant = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

export const number = (value) => (value == null ? NONE : significant.format(value));

export const count = (value) => (value == null ? NONE : Math.round(value).toLocaleString("en"));

export const percent = (rate) => (rate == null ? NONE : `${rate ? number(100 * rate) : 0}%`);

export const change = (ratio) => `${ratio < 1 ? "−" : "+"}${Math.abs(100 * (ratio - 1)).toFixed(0)}%`;

export function chance(probability) {
  if (probability < 0.01) return "<1%";
  return probability > 0.99 ? ">99%" : `${Math.round(100 * probability)}%`;
}

export const moment = (time) => new Date(time).toLocaleString("sv", { dateStyle: "short", timeStyle: "medium" });

export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export const label = (name) => capital(name.replaceAll("_", " "));

export const scoreUnit = (score) => `${score.cvr ? "conversions" : "clicks"} per 1,000 impressions`;
