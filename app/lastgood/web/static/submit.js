// Sends the report form without leaving the page, so that a chosen file stays chosen, and reads a log as it arrives.

import { morph, parse } from "./morph.js";

export function watchReportForm(form) {
  const { log, file } = form.elements;
  const status = document.getElementById("sending");
  const read = () => form.requestSubmit(document.getElementById("read"));
  let latest = 0;

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const mine = ++latest;
    status.textContent = "Reading… The first time, the repositories are cloned, which can take minutes.";
    try {
      const response = await fetch(form.action, { method: "POST", body: new FormData(form, event.submitter) });
      if (response.redirected) return location.assign(response.url);
      const page = parse(await response.text());
      if (mine !== latest) return;
      const reading = page.getElementById("reading");
      if (reading) morph(document.getElementById("reading"), reading);
      status.textContent = reading ? "" : (page.querySelector(".problem") ?? page.body).textContent;
    } catch {
      status.textContent = "The service did not answer. Try again.";
    }
  });

  // A report has one log: the newer of the text and the file.
  log.addEventListener("input", ({ inputType }) => {
    file.value = "";
    if (inputType === "insertFromPaste") read();
  });
  form.addEventListener("change", ({ target }) => {
    if (target === file && file.files.length) log.value = "";
    if (target !== log) read();
  });

  const holdsFile = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => holdsFile(event) && event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!holdsFile(event)) return;
    event.preventDefault();
    const first = new DataTransfer();
    first.items.add(event.dataTransfer.files[0]);
    file.files = first.files;
    file.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
