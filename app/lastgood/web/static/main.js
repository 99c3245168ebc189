import { loadFragments } from "./fragments.js";
import { showLogsPoint, stayFresh } from "./live.js";
import { watchReplay } from "./replay.js";
import { watchReportForm } from "./submit.js";

const TOAST_MILLISECONDS = 2500;
let toastTimer;

function say(text) {
  const toast = document.getElementById("toast");
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), TOAST_MILLISECONDS);
}

// Unlike navigator.clipboard, this also works over plain HTTP, as on a lab's network.
function copy(text) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  say(copied ? "Copied" : "The browser refused. The text is at the foot of the page.");
}

document.addEventListener("click", ({ target }) => {
  const source = target.closest("[data-copy]")?.dataset.copy;
  if (source) copy(document.getElementById(source).textContent);
});
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

const reportForm = document.getElementById("report");
if (reportForm) watchReportForm(reportForm);
if (!location.hash) showLogsPoint();
watchReplay();
loadFragments();
stayFresh();
