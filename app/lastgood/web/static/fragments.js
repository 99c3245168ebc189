// Fills each [data-fragment] from its address, and again whenever that address changes.

import { morph, parse } from "./morph.js";

const shown = new WeakMap();
const loading = new WeakSet();

export function loadFragments() {
  document.querySelectorAll("[data-fragment]").forEach(load);
}

function addressOf(holder) {
  const slider = document.getElementById(holder.dataset.slider);
  return holder.dataset.fragment + (slider ? `&step=${slider.value}` : "");
}

// One request at a time: dragging the slider skips the steps that it has passed by then.
async function load(holder) {
  if (loading.has(holder)) return;
  loading.add(holder);
  try {
    while (shown.get(holder) !== addressOf(holder)) {
      const address = addressOf(holder);
      const response = await fetch(address);
      const page = parse(await response.text());
      const fresh = page.querySelector(".fragment, .problem");
      if (!fresh) throw new Error(response.statusText);
      morph(holder.firstElementChild, fresh);
      shown.set(holder, address);
    }
  } catch {
    holder.firstElementChild.textContent = "This part could not be loaded. Reload the page to try again.";
    shown.delete(holder);
  } finally {
    loading.delete(holder);
  }
}
