// The pipeline's health: in full as a view, and in a word in the header.

import { follow, poll } from "./api.js";
import { badge, card, empty, figure, fill, h, hint, table } from "./dom.js";
import { NONE, capital, count, label, number } from "./format.js";

const SLOW_SECONDS = 60;
const NEARLY_FULL = 0.85;

const sentence = (name, text) => (text.toLowerCase().includes(name) ? capital(text) : `${label(name)}: ${text}`);

// Each is what is wrong, and whether it stops this server.
function troubles({ problems, warnings, deployment, lag_seconds }) {
  const named = (checks, grave) => Object.entries(checks).map(([name, text]) => [sentence(name, text), grave]);
  const { failing_feeds = [], gaps, redis_fullness, score_delay_seconds } = deployment ?? {};
  const others = [
    ...failing_feeds.map((feed) => `The feed of ${feed} is silent or late, so training and wear-out flags are paused.`),
    lag_seconds > SLOW_SECONDS && "Messages have waited over a minute. Is a worker running?",
    score_delay_seconds > SLOW_SECONDS && "Scores have waited over a minute to be published.",
    redis_fullness > NEARLY_FULL && "Redis is nearly full.",
    gaps > 0 && "Some messages were deleted before they were counted, so counts may be low.",
  ];
  return [...named(problems, true), ...named(warnings, false), ...others.filter(Boolean).map((text) => [text, false])];
}

export function showPulse(place) {
  const show = (status) => {
    const found = troubles(status);
    if (!status.live) fill(place, badge("Model files only"));
    else if (!found.length) fill(place, badge("Healthy", "good"));
    else fill(place, badge("Needs attention", found.some(([, grave]) => grave) ? "bad" : "warn"));
  };
  poll("status", new AbortController().signal, show, () => fill(place, badge("Unreachable", "bad")));
}

export const health = (_, leaving) => [h("h1", {}, "Health"), follow(h("div"), "status", leaving, draw)];

function draw(status) {
  if (!status.live) return empty("No pipeline", "This server was started with --model, and uses no Kafka or Redis.");
  const found = troubles(status).map(([text, grave]) => h("p", { class: `notice ${grave ? "problem" : ""}` }, text));
  const lag = Object.entries(status.lag ?? {}).sort().map(([topic, messages]) => [topic, count(messages)]);
  return [
    found.length ? found : h("p", { class: "notice good" }, "Kafka and Redis answer, and nothing is behind."),
    h(
      "div",
      { class: "redis" in status.problems && "stale" }, // These are read from Redis.
      status.deployment && figures(status.deployment),
      card("Messages waiting", lag.length ? table("lag", ["Topic", "Not yet counted"], lag) : hint("Not known.")),
    ),
    hint(`kikime ${status.version}, under the prefix ${status.prefix}.`),
  ];
}

function figures(state) {
  const fullness = state.redis_fullness ? `${Math.round(100 * state.redis_fullness)}% of its limit` : "no limit is set";
  const row = (...each) => h("div", { class: "figures" }, each);
  return [
    row(
      figure("Creatives", count(state.creatives)),
      Object.entries(state.counts).map(([name, total]) => figure(label(name), count(total))),
    ),
    row(
      figure("Score delay", `${state.score_delay_seconds.toFixed(1)} s`, "the oldest change not yet published"),
      figure("Calibration", state.calibration?.toFixed(2) ?? NONE, "clicks predicted at launch, over clicks since"),
      figure("Open impressions", count(state.open_impressions), "kept for their clicks and conversions"),
      figure("Redis", `${number(state.redis_bytes / 1e6)} MB`, fullness),
    ),
  ];
}
