// Fetches the page again every main[data-refresh] seconds, and shows what has changed.

import { loadFragments } from "./fragments.js";
import { morph, parse } from "./morph.js";
import { keepingReplayPlace } from "./replay.js";

// A reader this near the end of a growing log is following it.
const FOLLOWING_PIXELS = 80;
const main = document.querySelector("main");
let timer;

export function stayFresh() {
  // The answer to a refused form stands at the form's address, which only takes a POST.
  if (main.dataset.address) history.replaceState(null, "", main.dataset.address + location.hash);
  document.addEventListener("visibilitychange", refresh);
  schedule();
}

function schedule() {
  clearTimeout(timer);
  if (main.dataset.refresh) timer = setTimeout(refresh, 1000 * main.dataset.refresh);
}

async function refresh() {
  if (document.hidden || !main.dataset.refresh) return;
  let isStale = true;
  try {
    const response = await fetch(location.href);
    // The sign-in has ended.
    if (response.redirected) return location.reload();
    if (response.ok) show(parse(await response.text()));
    isStale = !response.ok;
  } catch {
    // The service is unreachable; the banner says so, and the next round tries again.
  }
  document.getElementById("stale").hidden = !isStale;
  schedule();
}

function show(page) {
  const root = document.documentElement;
  const follows = main.querySelector("#log") && root.scrollHeight - scrollY - innerHeight < FOLLOWING_PIXELS;
  document.title = page.title;
  // A fresh page knows nothing of a refused form, so its message and what was typed are carried over.
  const refused = main.querySelector("[data-refused]");
  if (refused) page.getElementById(refused.id)?.replaceWith(refused.cloneNode(true));
  keepingReplayPlace(() => morph(main, page.querySelector("main")));
  loadFragments();
  if (follows) showLogsPoint();
}

// A log opens at its cause, or else at its end.
export function showLogsPoint() {
  const cause = main.querySelector("#cause");
  if (cause) cause.scrollIntoView({ block: "center" });
  else if (main.querySelector("[data-opens-at-end]")) scrollTo(0, document.documentElement.scrollHeight);
}
