// Shows the view that the address names, such as #creative?id=c42.

import { request } from "./api.js";
import { creative } from "./creative.js";
import { fill } from "./dom.js";
import { drafts } from "./drafts.js";
import { label } from "./format.js";
import { health, showPulse } from "./health.js";
import { leaderboard } from "./leaderboard.js";
import { models } from "./models.js";

const VIEWS = new Map(Object.entries({ leaderboard, creative, drafts, models, health }));
const main = document.querySelector("main");
// A server with only model files has no scores to list.
const { live = true } = await request("status").then((reply) => reply.json(), () => ({}));
let leaving = new AbortController();

function show() {
  const [, named, query] = location.hash.match(/^#?([^?]*)\??(.*)/);
  const name = VIEWS.has(named) ? named : live ? "leaderboard" : "drafts";
  leaving.abort();
  leaving = new AbortController();
  document.title = `${label(name)} · kikime`;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
    tab.hidden = !live && tab.hash === "#leaderboard";
  }
  fill(main, VIEWS.get(name)(new URLSearchParams(query), leaving.signal));
}

addEventListener("hashchange", () => {
  show();
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
show();
showPulse(document.getElementById("pulse"));
