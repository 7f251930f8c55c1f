// Requests to our own server, and the token that it may ask for.

import { fill, h } from "./dom.js";
import { capital } from "./format.js";

const REFRESH_MS = 3000;
const dialog = document.getElementById("sign-in");
let signingIn = null;

// There is nothing to see without a token, so Escape does not close it.
dialog.addEventListener("cancel", (event) => event.preventDefault());

function signIn(wasRefused) {
  signingIn ??= new Promise((resolve) => {
    dialog.querySelector(".problem").textContent = wasRefused ? "That token was refused." : "";
    dialog.onclose = () => {
      const input = dialog.querySelector("input");
      if (input.validity.valid) sessionStorage.setItem("token", input.value.trim());
      input.value = "";
      signingIn = null;
      resolve();
    };
    dialog.showModal();
  });
  return signingIn;
}

export async function request(path, { body, signal } = {}) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
    const reply = await fetch(path, { headers, signal, ...options }).catch(() => {
      throw new Error("The server cannot be reached.");
    });
    if (reply.ok) return reply;
    if (reply.status !== 401) {
      const { error = `the server answered ${reply.status}` } = await reply.json().catch(() => ({}));
      throw Object.assign(new Error(`${capital(error)}.`), { status: reply.status });
    }
    if (token === sessionStorage.getItem("token")) await signIn(Boolean(token));
  }
}

export const problem = (text) => h("p", { class: "notice problem", role: "alert" }, text);

// Calls `show` with the reply whenever it changes, and `fail` when there is none, until `signal` aborts.
export async function poll(path, signal, show, fail) {
  let last = null;
  while (!signal.aborted) {
    // Drawing again would take away text that somebody is selecting.
    if (!last || (!document.hidden && document.getSelection().isCollapsed)) {
      try {
        const text = await (await request(path, { signal })).text();
        if (text !== last) show(JSON.parse(text));
        last = text;
      } catch (error) {
        if (!signal.aborted && last !== error.message) fail(error);
        last = error.message;
      }
    }
    await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
  }
}

// Keeps `area` drawn from a path. After a failure the last figures stay, marked as old.
export function follow(area, path, signal, draw) {
  const show = (reply) => {
    fill(area, draw(reply));
    area.classList.remove("stale");
  };
  const fail = (error) => {
    if (error.status < 500) return fill(area, problem(error.message));
    area.querySelector(":scope > .problem, :scope > .loading")?.remove();
    area.prepend(problem(`${error.message} Trying again.`));
    area.classList.add("stale");
  };
  if (!area.children.length) area.append(h("p", { class: "hint loading" }, "Loading…"));
  poll(path, signal, show, fail);
  return area;
}
