// Sends the report form without leaving the page, so that nothing in it is lost, and reads a log as it arrives.

import { morph, parse } from "./morph.js";

const byId = (id) => document.getElementById(id);

export function watchReportForm(form) {
  const { log, file } = form.elements;
  const read = () => form.requestSubmit(byId("read"));
  const clearCorrections = watchCorrections(form, read);
  let files = [];
  sendInPlace(form);

  function setFiles(chosen) {
    const list = new DataTransfer();
    for (const one of (files = chosen)) list.items.add(one);
    file.files = list.files;
    byId("files").hidden = files.length === 0;
    byId("files").replaceChildren(...files.map(removable));
    if (files.length || log.value.trim()) read();
    else clearCorrections();
  }

  // A file that is chosen again replaces its earlier self.
  function addFiles([...added]) {
    const isAgain = (old) => added.some(({ name, size }) => name === old.name && size === old.size);
    setFiles([...files.filter((old) => !isAgain(old)), ...added]);
  }

  function removable(one) {
    const [item, button] = ["li", "button"].map((name) => document.createElement(name));
    Object.assign(button, { type: "button", textContent: `${one.name} ×`, ariaLabel: `Remove ${one.name}` });
    button.addEventListener("click", () => setFiles(files.filter((other) => other !== one)));
    item.append(button);
    return item;
  }

  // Editing a log keeps its corrections. Writing over all of it starts another.
  log.addEventListener("beforeinput", () => {
    const rest = log.value.slice(0, log.selectionStart) + log.value.slice(log.selectionEnd);
    if (log.value.trim() && !rest.trim()) clearCorrections();
  });
  log.addEventListener("input", ({ inputType }) => {
    if (inputType.startsWith("delete") && !log.value && !files.length) clearCorrections();
    if (inputType === "insertFromPaste") read();
  });
  form.addEventListener("change", ({ target }) => {
    if (target === file) addFiles(file.files);
    else if (target !== log && (files.length || log.value.trim() || form.elements.kept)) read();
  });

  // After Back, the browser has filled the form in again.
  addEventListener("pageshow", () => {
    if (file.files.length) setFiles([...file.files]);
  });

  const holdsFile = (event) => event.dataTransfer.types.includes("Files");
  document.addEventListener("dragover", (event) => holdsFile(event) && event.preventDefault());
  document.addEventListener("drop", (event) => {
    if (!holdsFile(event)) return;
    event.preventDefault();
    addFiles(event.dataTransfer.files);
  });
}

// Returns the function that clears them, as they belong to one log. They can be put back.
function watchCorrections(form, read) {
  const fields = [...byId("corrections").querySelectorAll("input, select"), form.elements.corrects];
  const property = (field) => (field.type === "checkbox" ? "checked" : "value");
  const blank = (field) => (field.type === "checkbox" ? false : (field.options?.[0].value ?? ""));
  let cleared = [];
  byId("cleared").querySelector("button").addEventListener("click", () => {
    for (const [field, value] of cleared) field[property(field)] = value;
    byId("cleared").hidden = true;
    read();
  });
  return () => {
    const filled = fields.filter((field) => field[property(field)] !== blank(field));
    if (!filled.length) return;
    cleared = filled.map((field) => [field, field[property(field)]]);
    for (const field of filled) field[property(field)] = blank(field);
    byId("cleared").hidden = false;
  };
}

function sendInPlace(form) {
  const status = byId("sending");
  let latest = 0;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const mine = ++latest;
    const body = new FormData(form, event.submitter);
    status.textContent = "Reading… The first time, the repositories are cloned, which can take minutes.";
    try {
      const response = await post(form.action, body);
      if (mine === latest) byId("signed-out").hidden = response !== null;
      if (response?.redirected) return location.assign(response.url);
      const page = response && parse(await response.text());
      if (mine === latest) status.textContent = page ? show(page) : "";
    } catch {
      status.textContent = "The service did not answer. Try again.";
    }
  });
}

// Null if nobody is signed in. The sign-in may be another than the one that this page was loaded with.
async function post(address, body) {
  const isSignedOut = (response) => new URL(response.url).pathname === "/sign-in";
  const fresh = await fetch(address);
  if (isSignedOut(fresh)) return null;
  if (!fresh.ok) return fresh;
  body.set("csrf", parse(await fresh.text()).getElementById("report").elements.csrf.value);
  const response = await fetch(address, { method: "POST", body });
  return isSignedOut(response) ? null : response;
}

// Returns what went wrong, if the page holds no answer.
function show(page) {
  const answer = page.getElementById("answer");
  if (!answer) return (page.querySelector(".problem") ?? page.body).textContent;
  morph(byId("answer"), answer);
  for (const { name, placeholder } of page.querySelectorAll("#corrections [placeholder]")) {
    byId("report").elements[name].placeholder = placeholder;
  }
  return "";
}
