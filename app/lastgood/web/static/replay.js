// The slider and the buttons that step through a search.

import { loadFragments } from "./fragments.js";

// A replay takes about this long, however many runs it has.
const WHOLE_MILLISECONDS = 12000;
const LONGEST_STEP_MILLISECONDS = 700;
const slider = () => document.getElementById("step");
let player = null;

export function watchReplay() {
  document.addEventListener("input", ({ target }) => {
    if (target !== slider()) return;
    pause();
    loadFragments();
  });
  document.addEventListener("click", ({ target }) => {
    const move = target.closest("[data-move]")?.dataset.move;
    if (move) {
      pause();
      goTo(slider().valueAsNumber + Number(move));
    } else if (target.closest("#play")) {
      if (player) pause();
      else play();
    }
  });
}

// At its end the slider follows new runs. Anywhere else it stays.
export function keepingReplayPlace(change) {
  const place = slider() && !isAtEnd() ? slider().value : null;
  change();
  if (!slider()) return;
  slider().value = place ?? slider().max;
  showPlaying();
}

function isAtEnd() {
  return slider().value === slider().max;
}

function goTo(step) {
  slider().value = step;
  loadFragments();
}

function play() {
  if (isAtEnd()) goTo(0);
  const pace = Math.min(LONGEST_STEP_MILLISECONDS, WHOLE_MILLISECONDS / slider().max);
  player = setInterval(() => (isAtEnd() ? pause() : goTo(slider().valueAsNumber + 1)), pace);
  showPlaying();
}

function pause() {
  clearInterval(player);
  player = null;
  showPlaying();
}

function showPlaying() {
  document.getElementById("play").textContent = player ? "Pause" : "Replay";
}
