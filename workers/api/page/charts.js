// Interval bars and the daily trend.

import { h, svg } from "./dom.js";
import { NONE, chance, count, percent } from "./format.js";

const share = (value, top) => `${Math.min((100 * value) / top, 100)}%`;

// A rate with its 90% interval, on a scale from 0 to `top`.
export function interval(rate, top) {
  if (!rate) return NONE;
  const range = `90% between ${percent(rate.low)} and ${percent(rate.high)}`;
  const style = { "--low": share(rate.low, top), "--mean": share(rate.mean, top), "--high": share(rate.high, top) };
  const bar = h("span", { class: "interval", role: "img", "aria-label": range, title: range, style });
  return h("span", { class: "measure" }, h("span", {}, percent(rate.mean)), bar);
}

export function bar(value, top, text = percent(value)) {
  const drawn = value != null && h("span", { class: "bar", style: { "--share": share(value, top || 1) } });
  return h("span", { class: "measure" }, h("span", {}, text), drawn);
}

export const chanceBar = (probability) => bar(probability, 1, chance(probability));

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, RATES_END, VOLUME_HEIGHT] = [560, 220, 52, 12, 10, 160, 32];

// The least round number above a rate whose half is round too.
function roundAbove(rate) {
  const unit = 10 ** Math.floor(Math.log10(rate));
  return unit * [1.2, 1.6, 2, 3, 4, 5, 6, 8, 10, 12].find((multiple) => multiple * unit > rate);
}

// One rate by day, over bars of how much each day rests on. `days` are [date, rate, trials].
export function trend(name, days, predicted) {
  const top = roundAbove(Math.max(predicted ?? 0, ...days.map(([, rate]) => rate)) || 0.009);
  const busiest = Math.max(1, ...days.map(([, , trials]) => trials));
  const step = (WIDTH - LEFT - RIGHT) / days.length;
  const x = (position) => LEFT + step * (position + 0.5);
  const y = (rate) => RATES_END - ((RATES_END - TOP) * rate) / top;
  const level = (rate, kind) => svg("line", { class: kind, x1: LEFT, x2: WIDTH - RIGHT, y1: y(rate), y2: y(rate) });
  const grid = [0, top / 2, top].map((rate) => [
    level(rate, "grid"),
    svg("text", { x: LEFT - 8, y: y(rate) + 4, "text-anchor": "end" }, `${Number((100 * rate).toPrecision(3))}%`),
  ]);
  const marks = days.map(([date, rate, trials], position) => {
    const [width, height] = [Math.min(0.7 * step, 28), (VOLUME_HEIGHT * trials) / busiest];
    return svg(
      "g",
      {},
      svg("title", {}, `${date}: ${percent(rate)} of ${count(trials)}`),
      svg("rect", { x: x(position) - width / 2, y: HEIGHT - 20 - height, width, height }),
      svg("circle", { cx: x(position), cy: y(rate), r: Math.min(3.5, step / 2) }),
      position % Math.ceil(days.length / 7) === 0 &&
        svg("text", { x: x(position), y: HEIGHT - 4, "text-anchor": "middle" }, date.slice(5)),
    );
  });
  const points = days.map(([, rate], position) => `${x(position)},${y(rate)}`).join(" ");
  const [first, last] = [days[0], days.at(-1)].map(([date, rate]) => `${percent(rate)} on ${date}`);
  return svg(
    "svg",
    { class: "trend", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${name}: ${first}, ${last}` },
    grid,
    predicted != null && level(predicted, "predicted"),
    svg("polyline", { points }),
    marks,
  );
}
