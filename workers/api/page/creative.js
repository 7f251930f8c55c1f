// One creative: its words, the prediction against the results, its days and its banner sizes.

import { flags, ownText, withAttention } from "./ads.js";
import { follow } from "./api.js";
import { bar, interval, trend } from "./charts.js";
import { card, figure, h, hint, link, table } from "./dom.js";
import { addDraft } from "./drafts.js";
import { GENDERS, chance, count, moment, number, percent, scoreUnit } from "./format.js";

const MOST_DAYS = 90;

export function creative(query, leaving) {
  const id = query.get("id") ?? "";
  const area = follow(h("div"), `v1/scores/?${new URLSearchParams({ id })}`, leaving, draw);
  return [h("h1", {}, "Creative ", ownText(id)), area];
}

function draw(score) {
  return [
    card(null, wording(score)),
    h("div", { class: "figures" }, figures(score)),
    h("div", { class: "pair" }, card("Prediction against results", rates(score)), card("Banner sizes", sizes(score))),
    h(
      "div",
      { class: "pair" },
      card("Click rate by day", days(score, "ctr", "Click rate", "impressions")),
      score.cvr && card("Conversion rate by day", days(score, "cvr", "Conversion rate", "clicks")),
    ),
    hint(`Scored at ${moment(score.scored_at)}`, score.model_version ? ` by model ${score.model_version}.` : "."),
  ];
}

function wording(score) {
  const { campaign_id, genre, conversion_goal } = score;
  const labels = h(
    "div",
    { class: "labels" },
    h("a", { href: link("leaderboard", { campaign_id }), "data-key": "campaign" }, "Campaign ", ownText(campaign_id)),
    genre && h("span", {}, "Genre: ", ownText(genre)),
    h("span", {}, `Target: ${GENDERS[score.target_gender]}`),
    conversion_goal && h("span", {}, "Goal: ", ownText(conversion_goal)),
    flags(score),
  );
  const shading = score.predicted
    ? "The darker a word, the more the model attends to it. A draft shows whether it helps or harms."
    : "No model has read this text, so there is no prediction or shading.";
  return h(
    "div",
    { class: "wording" },
    h("div", {}, withAttention(score, score.highlights), labels, hint(shading)),
    h("button", { "data-key": "draft", onclick: () => addDraft(score) }, "Try as a draft"),
  );
}

function figures(score) {
  const { counts, imported } = score;
  const reported = (name) => imported?.[name] != null && `and ${count(imported[name])} in a report`;
  return [
    figure("Score", number(score.score), scoreUnit(score)),
    figure("Best in campaign", chance(score.probability_best), "probability"),
    figure("Impressions", count(counts.impressions), reported("impressions")),
    figure("Clicks", count(counts.clicks), reported("clicks")),
    figure("Conversions", count(counts.conversions), reported("conversions")),
  ];
}

function rates(score) {
  const plain = [
    [score.at_launch && `Predicted at launch (model ${score.at_launch.model_version})`, score.at_launch],
    ["Predicted from the text", score.predicted],
    ["Results over its life", score.lifetime],
    ["Recent results", score.recent],
  ].filter(([name]) => name);
  const top = (rate) => Math.max(score[rate]?.high ?? 0, ...plain.map(([, values]) => values?.[rate] ?? 0));
  const rows = plain.map(([name, values]) => [name, bar(values?.ctr, top("ctr")), bar(values?.cvr, top("cvr"))]);
  rows.push([h("strong", {}, "Best estimate"), interval(score.ctr, top("ctr")), interval(score.cvr, top("cvr"))]);
  return table("rates", ["From", "Click rate", "Conversion rate"], rows);
}

function sizes({ by_size }) {
  const results = Object.entries(by_size).sort(([, a], [, b]) => b.impressions - a.impressions);
  if (!results.length) return hint("No impressions have streamed in for this text.");
  const top = Math.max(...results.map(([, each]) => each.ctr));
  const rows = results.map(([name, each]) => [name, count(each.impressions), bar(each.ctr, top), percent(each.cvr)]);
  return table("sizes", ["Size", "Impressions", "Click rate", "Conversion rate"], rows);
}

function days(score, rate, name, trials) {
  if (!score.trend) return hint("The trend is in Redis, which cannot be reached.");
  const known = Object.entries(score.trend).filter(([, results]) => results[rate] != null);
  if (!known.length) return hint(`No ${trials} have streamed in for this text.`);
  const points = known.slice(-MOST_DAYS).map(([date, results]) => [date, results[rate], results[trials]]);
  const key = `Days are in UTC, and bars are ${trials}.${score.predicted?.[rate] ? " Dashes are the prediction." : ""}`;
  return [trend(name, points, score.predicted?.[rate]), hint(key)];
}
