// The history of both models.

import { follow } from "./api.js";
import { badge, card, code, facts, h, hint, notice, table } from "./dom.js";
import { count, label, moment } from "./format.js";

const MOST_VERSIONS = 50;
const TONES = { promoted: "good", published: "good", rejected: "", damaged: "bad" };

const written = (value) =>
  typeof value !== "number" ? String(value) : Number.isInteger(value) ? count(value) : value.toPrecision(4);

export function models(_, leaving) {
  const draw = (reply) => [
    card("Creative model", history("creatives", reply.creatives)),
    card("Impression model", history("impressions", reply.impressions)),
  ];
  return [h("h1", {}, "Models"), follow(h("div"), "v1/models", leaving, draw)];
}

function history(kind, { serving, description, held, waiting, versions }) {
  const described = Object.entries(description).map(([name, value]) => [label(name), written(value)]);
  const rows = versions.slice(0, MOST_VERSIONS).map((record) => [
    [record.version, " ", record.version === serving && badge("Serving", "accent")],
    badge(label(record.outcome), TONES[record.outcome]),
    moment(record.created_at),
    [record.reason, h("div", { class: "labels" }, Object.entries(record.figures).map(figure))],
  ]);
  return [
    serving ? facts([["Serving", serving], ...described]) : hint("None serves."),
    held && notice("A rollback holds. Training goes on after ", code(`kikime models release --kind ${kind}`), "."),
    waiting && !held && hint(`The trainer is waiting: ${waiting}`),
    rows.length > 0 && table("versions", ["Version", "Outcome", "Time", "Reason and figures"], rows),
    versions.length > rows.length && hint(code("kikime models list"), " has the older ones."),
  ];
}

const figure = ([name, value]) => h("span", {}, `${label(name)} ${written(value)}`);
