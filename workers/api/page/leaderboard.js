// The leaderboard. The server searches, sorts and pages, so the size of the account does not matter here.

import { flags, ownText, withAttention } from "./ads.js";
import { follow, problem, request } from "./api.js";
import { chanceBar, interval } from "./charts.js";
import { card, code, empty, field, fill, h, hint, link, options, table } from "./dom.js";
import { GENDERS, count, number, scoreUnit } from "./format.js";

const PAGE = 50;
const TYPING_MS = 150;
const ANY = "\0"; // The empty value is a choice: creatives that name none.
const COLUMNS = {
  score: "Score",
  probability_best: "Best in campaign",
  ctr: "Click rate",
  cvr: "Conversion rate",
  impressions: "Impressions",
};

export function leaderboard(query, leaving) {
  const results = h("div");
  let loading = new AbortController();
  leaving.addEventListener("abort", () => loading.abort());

  function set(changes) {
    if (leaving.aborted) return;
    for (const [name, value] of Object.entries({ offset: null, ...changes })) {
      if (value === null) query.delete(name);
      else query.set(name, value);
    }
    history.replaceState(null, "", link("leaderboard", query));
    loading.abort();
    loading = new AbortController();
    follow(results, `v1/scores?${query}`, loading.signal, draw);
  }

  function draw(reply) {
    offer(genre, reply.genres);
    offer(goal, reply.conversion_goals);
    if (reply.scores.length) return [card(null, ranking(reply, query, set), pager(reply, query, set)), legend(reply)];
    if (reply.creatives) return empty("No creative matches", h("a", { href: "#leaderboard" }, "Show them all"));
    return empty(
      "No scores yet",
      ["They appear here once ", code("kikime worker"), " has read a creative. Load a report with "],
      [code("kikime creatives import"), ", or ", h("a", { href: "#drafts" }, "try a draft"), "."],
    );
  }

  function typed(name, placeholder) {
    let timer;
    const oninput = ({ target }) => {
      clearTimeout(timer);
      timer = setTimeout(() => set({ [name]: target.value || null }), TYPING_MS);
    };
    return h("input", { type: "search", name, placeholder, maxlength: 512, value: query.get(name), oninput });
  }

  function chosen(name) {
    const onchange = ({ target }) => set({ [name]: target.value === ANY ? null : target.value });
    return h("select", { name, onchange });
  }

  function offer(select, values, text = (value) => value || "(none)") {
    const current = query.get(select.name) ?? ANY;
    const all = [...new Set([ANY, ...values, current])];
    // Replacing the options would close a list that is open.
    if (all.join() !== [...select.options].map((option) => option.value).join()) {
      fill(select, options(all.map((value) => [value, value === ANY ? "Any" : text(value)])));
      select.value = current;
    }
    return select;
  }

  function ticked(name, text) {
    const onchange = ({ target }) => set({ [name]: target.checked || null });
    const box = h("input", { type: "checkbox", name, checked: query.has(name), onchange });
    return h("label", { class: "tick" }, box, text);
  }

  const [genre, goal] = ["genre", "conversion_goal"].map((name) => offer(chosen(name), []));
  const gender = offer(chosen("target_gender"), Object.keys(GENDERS), (value) => GENDERS[value]);
  const filters = h(
    "div",
    { class: "filters", role: "search" },
    field("Search", typed("q", "Words or an id")),
    field("Campaign", typed("campaign_id", "Its exact id")),
    [field("Genre", genre), field("Target", gender), field("Conversion goal", goal)],
    h("div", {}, ticked("wins_clicks_only", "Clicks, not conversions"), ticked("worn_out", "Worn out")),
    h("button", { onclick: () => save(query).catch((error) => results.prepend(problem(error.message))) }, "Export CSV"),
  );
  follow(results, `v1/scores?${query}`, loading.signal, draw);
  return [h("h1", {}, "Leaderboard"), filters, results];
}

function ranking({ scores }, query, set) {
  const [sort, ascending] = [query.get("sort") ?? "score", query.get("order") === "asc"];
  const heads = Object.entries(COLUMNS).map(([name, text]) => {
    const onclick = () => set({ sort: name, order: name === sort && !ascending ? "asc" : null });
    const attributes = { scope: "col", "aria-sort": name === sort && (ascending ? "ascending" : "descending") };
    return h("th", attributes, h("button", { "data-key": name, onclick }, text));
  });
  const top = (rate) => Math.max(...scores.map((score) => score[rate]?.high ?? 0));
  const rows = scores.map((score, position) => [
    count(Number(query.get("offset")) + position + 1),
    creative(score),
    [h("strong", { title: scoreUnit(score) }, number(score.score)), !score.cvr && h("small", {}, "clicks")],
    chanceBar(score.probability_best),
    interval(score.ctr, top("ctr")),
    interval(score.cvr, top("cvr")),
    count((score.lifetime ?? score.counts).impressions),
  ]);
  return table("ranking", ["#", "Creative", ...heads], rows);
}

function creative(score) {
  const { creative_id: id, campaign_id } = score;
  const campaign = { href: link("leaderboard", { campaign_id }), "data-key": `campaign ${id}` };
  const labels = [id, score.conversion_goal, score.target_gender !== "all" && GENDERS[score.target_gender]];
  return [
    h("a", { href: link("creative", { id }), "data-key": `ad ${id}` }, withAttention(score, score.highlights)),
    h(
      "div",
      { class: "labels" },
      h("a", campaign, ownText(campaign_id)),
      labels.map((text) => text && ownText(text)),
      flags(score),
    ),
  ];
}

function pager({ matches, scores }, query, set) {
  const first = Number(query.get("offset"));
  const last = first + scores.length;
  const turn = (text, offset, disabled) => {
    const onclick = () => {
      set({ offset: offset > 0 ? offset : null });
      scrollTo(0, 0);
    };
    return h("button", { "data-key": text, disabled, onclick }, text);
  };
  const shown = h("span", {}, `${count(first + 1)}–${count(last)} of ${count(matches)}`);
  return h("div", { class: "pager" }, shown, turn("Previous", first - PAGE, !first), turn("Next", last, last >= matches));
}

function legend({ scores }) {
  const mixed = new Set(scores.map((score) => score.conversion_goal)).size > 1;
  return hint(
    "The score is expected conversions per 1,000 impressions, or clicks where a goal has no conversions yet. ",
    mixed && "Scores compare only within one conversion goal, and these are of several. ",
    "Bars span 90%. Shaded words are those that the model attends to.",
  );
}

// Through fetch, since a plain link could not carry the token.
async function save(query) {
  const everything = new URLSearchParams(query);
  everything.delete("offset");
  everything.set("format", "csv");
  const href = URL.createObjectURL(await (await request(`v1/scores?${everything}`)).blob());
  h("a", { href, download: "scores.csv" }).click();
  URL.revokeObjectURL(href);
}
