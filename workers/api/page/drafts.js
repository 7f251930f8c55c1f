// Variants of an ad, ranked before they run. What is typed stays in this tab.

import { effectMark, noticeable, ownText, withAttention, withEffects } from "./ads.js";
import { problem, request } from "./api.js";
import { chanceBar, interval } from "./charts.js";
import { badge, card, empty, facts, field, fill, h, hint, notice, options } from "./dom.js";
import { GENDERS, change, number, scoreUnit } from "./format.js";

const MOST_DRAFTS = 26;
const MOST_WORDS = 8;
const SHARED = ["genre", "target_gender", "conversion_goal", "campaign_id"];

const blank = () => ({ title: "", description: "" });
const letter = (position) => String.fromCharCode(65 + position);
const state = JSON.parse(sessionStorage.getItem("drafts")) ?? { shared: {}, texts: [blank(), blank()] };
const keep = () => sessionStorage.setItem("drafts", JSON.stringify(state));

export function addDraft(creative) {
  const text = { title: creative.title, description: creative.description ?? "" };
  const others = state.texts.filter((each) => each.title || each.description);
  const isNew = !others.some((each) => each.title === text.title && each.description === text.description);
  state.texts = [...others, ...(isNew ? [text] : []), blank()];
  state.shared = Object.fromEntries(SHARED.map((name) => [name, creative[name] ?? ""]));
  keep();
  location.hash = "#drafts";
}

function bound(control, owner, name) {
  control.name = name;
  if (owner[name]) control.value = owner[name];
  control.addEventListener("input", () => {
    owner[name] = control.value;
    keep();
  });
  return control;
}

export function drafts(_, leaving) {
  const [texts, results] = [h("div"), h("div", { "aria-live": "polite" })];
  const [genres, goals] = [h("datalist", { id: "genres" }), h("datalist", { id: "goals" })];
  const add = h("button", { type: "button", onclick: () => redraw(state.texts.push(blank()) - 1) }, "Add a variant");
  let latest = 0;

  function variant(text, position) {
    const onclick = () => {
      state.texts.splice(position, 1);
      redraw(Math.max(position - 1, 0));
    };
    const remove = { type: "button", class: "quiet", "aria-label": `Remove variant ${letter(position)}`, onclick };
    return h(
      "fieldset",
      {},
      h("legend", {}, `Variant ${letter(position)}`),
      field("Title", bound(h("input"), text, "title")),
      field("Description", bound(h("textarea", { rows: 2 }), text, "description")),
      state.texts.length > 1 && h("button", remove, "Remove"),
    );
  }

  function redraw(focused) {
    keep();
    fill(texts, state.texts.map(variant));
    add.disabled = state.texts.length >= MOST_DRAFTS;
    texts.children[focused]?.querySelector("input").focus();
  }

  async function score() {
    const turn = ++latest;
    const written = state.texts.map((text, position) => ({ ...state.shared, ...text, creative_id: letter(position) }));
    const creatives = written.filter((draft) => draft.title.trim());
    const untitled = written.find((draft) => !draft.title.trim() && draft.description.trim());
    if (untitled) return fill(results, problem(`Variant ${untitled.creative_id} needs a title.`));
    if (!creatives.length) return fill(results, empty("Write a variant or two", "They will be ranked here."));
    results.classList.add("stale");
    const body = { explain: true, creatives };
    const shown = await request("v1/creatives/predict", { body, signal: leaving })
      .then(async (reply) => ranking(await reply.json()))
      .catch((error) => problem(error.message));
    if (turn !== latest) return;
    fill(results, shown);
    results.classList.remove("stale");
  }

  const shared = (name, text, control) => field(text, bound(control, state.shared, name));
  const form = h(
    "form",
    { class: "card", onsubmit: (event) => (event.preventDefault(), score()) },
    h(
      "div",
      { class: "shared" },
      shared("genre", "Genre", h("input", { list: "genres" })),
      shared("target_gender", "Target", h("select", {}, options(Object.entries(GENDERS)))),
      shared("conversion_goal", "Conversion goal", h("input", { list: "goals" })),
      shared("campaign_id", "Campaign", h("input", { placeholder: "A new one" })),
    ),
    [genres, goals, texts],
    h("div", { class: "actions" }, h("button", { class: "primary" }, "Rank them"), add),
    hint("Nothing is published."),
  );
  suggest(genres, goals, leaving);
  redraw();
  score();
  return [h("h1", {}, "Drafts"), h("div", { class: "desk" }, form, results)];
}

// The form works as well without suggestions.
async function suggest(genres, goals, signal) {
  const choices = (names) => options(names.filter(Boolean).map((name) => [name, name]));
  const reply = await request("v1/models", { signal }).then((each) => each.json(), () => null);
  fill(genres, choices(reply?.genres ?? []));
  fill(goals, choices(reply?.conversion_goals ?? []));
}

function ranking({ model_version, note, scores }) {
  if (model_version === null) {
    return empty("No model yet", "Drafts can be ranked once the trainer has learned from some results.");
  }
  const top = (rate) => Math.max(...scores.map((score) => score[rate]?.high ?? 0));
  const ranked = scores.toSorted((a, b) => a.rank - b.rank);
  return [
    note && notice(note),
    ranked.map((score) => card(null, heading(score, ranked), effects(score), measures(score, top), audiences(score))),
    hint(`Model ${model_version}. A word's effect is the score with it over the score without it. `,
      "Attention shows where the model looks for each target, whether the word helps or harms."),
  ];
}

function heading(score, ranked) {
  const behind = score.rank > 1 && `${change(score.score / ranked[0].score)} against ${ranked[0].creative_id}`;
  return h(
    "div",
    { class: "heading" },
    h("h2", {}, `${score.rank}. Variant ${score.creative_id}`),
    behind ? badge(behind) : ranked.length > 1 && badge("Highest score", "good"),
    h("span", { class: "total" }, h("strong", {}, number(score.score)), " ", h("small", {}, scoreUnit(score))),
  );
}

function effects(score) {
  const lettered = noticeable(score.word_effects).filter((word) => /\P{P}/u.test(word.text)); // Not bare punctuation.
  const strongest = lettered.sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
  const words = strongest.slice(0, MOST_WORDS).sort((a, b) => b.weight - a.weight);
  const listed = words.map(({ text, weight }) => effectMark([ownText(text), ` ${change(Math.exp(weight))}`], weight));
  return [
    h("div", { class: "large" }, withEffects(score, score.word_effects)),
    h("div", { class: "labels effects" }, words.length ? listed : "No one word moves the score much."),
  ];
}

const measures = (score, top) =>
  facts([
    ["Click rate", interval(score.ctr, top("ctr"))],
    ["Conversion rate", interval(score.cvr, top("cvr"))],
    ["Best of these", chanceBar(score.probability_best)],
  ]);

function audiences(score) {
  // One scale for all three, so that they can be compared.
  const strongest = Math.max(...Object.values(score.audiences).flatMap((a) => a.highlights.map((w) => w.weight)));
  const columns = Object.entries(GENDERS).map(([gender, name]) => {
    const audience = score.audiences[gender];
    const title = h("h3", {}, `${name} `, h("small", {}, `score ${number(audience.score)}`));
    return h("div", {}, title, withAttention(score, audience.highlights, strongest));
  });
  return h("div", { class: "audiences" }, columns);
}
