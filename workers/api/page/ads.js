// An ad's text, with its words shaded, and its flags.

import { badge, h } from "./dom.js";
import { change } from "./format.js";

// Without a language, a browser may draw kanji in their Chinese forms.
const language = (text) => (/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text) ? "ja" : null);

export const ownText = (text, parts = text) => h("bdi", { lang: language(text) }, parts);

function marked(text, words, mark) {
  const letters = Array.from(text); // Offsets count code points.
  const parts = [];
  let at = 0;
  for (const word of words.toSorted((a, b) => a.start - b.start)) {
    if (word.start < at) continue;
    parts.push(letters.slice(at, word.start).join(""), mark(letters.slice(word.start, word.end).join(""), word.weight));
    at = word.end;
  }
  return ownText(text, [parts, letters.slice(at).join("")]);
}

function ad(creative, words, mark) {
  const line = (field) =>
    creative[field] && h("span", { class: field }, marked(creative[field], words.filter((w) => w.field === field), mark));
  return h("span", { class: "ad" }, line("title"), line("description"));
}

export function withAttention(creative, highlights, strongest = Math.max(...highlights.map((word) => word.weight))) {
  return ad(creative, highlights, (text, weight) => {
    const title = `${Math.round(100 * weight)}% of the attention`;
    return h("mark", { class: "attention", title, style: { "--strength": weight / strongest } }, text);
  });
}

const NOTICEABLE = 0.03;
const FULL_EFFECT = 0.4;

export const noticeable = (effects) => effects.filter((word) => Math.abs(word.weight) >= NOTICEABLE);

export function effectMark(text, weight) {
  const style = { "--strength": Math.min(Math.abs(weight) / FULL_EFFECT, 1) };
  return h("mark", { class: weight > 0 ? "raises" : "lowers", title: change(Math.exp(weight)), style }, text);
}

export const withEffects = (creative, effects) => ad(creative, noticeable(effects), effectMark);

export const flags = (score) => [
  score.wins_clicks_only &&
    badge("Clicks, not conversions", "warn", "It is clicked more than its rivals, but converts less often."),
  score.worn_out && badge("Worn out", "bad", "Its click rate has credibly fallen."),
];
