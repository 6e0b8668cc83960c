// Comforts only: every page works without this script, with its times in UTC.
"use strict";

const all = (selector) => document.querySelectorAll(selector);
const clock = new Intl.DateTimeFormat(document.documentElement.lang, { dateStyle: "short", timeStyle: "medium" });

// Indents JSON as text, since parsing it would change long numbers and escapes. The text may be cut off in a string.
function indented(json) {
  let depth = 0;
  const newLine = (change) => "\n" + "  ".repeat(Math.min((depth += change), 40));
  return json.replace(/"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\],:]/g, (token) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    return { ",": "," + newLine(0), ":": ": " }[token] ?? token;
  });
}

function present() {
  for (const time of all("time")) {
    time.textContent = clock.format(new Date(time.dateTime));
    time.title = time.dateTime;
  }
  for (const block of all("pre[data-json]")) block.textContent = indented(block.textContent);
}

// Swaps the content in place, and only when it has changed, so that the keyboard's focus is not lost.
async function refreshWhileWaiting(shown, pause) {
  if (!document.querySelector("main[data-waiting]")) return;
  await new Promise((resolve) => setTimeout(resolve, pause));
  const html = await fetch(location.href).then((reply) => reply.text(), () => "");
  const page = new DOMParser().parseFromString(html, "text/html");
  const main = page.querySelector("main");
  if (main && main.outerHTML !== shown) {
    shown = main.outerHTML;
    document.title = page.title;
    document.querySelector("main").replaceWith(main);
    present();
  }
  refreshWhileWaiting(shown, Math.min(pause * 1.1, 10000));
}

// The reader types a period in their own zone, and the URL keeps it in UTC, so a shared link means the same to all.
for (const form of all("form[data-filter]")) {
  const ends = form.querySelectorAll("[type=datetime-local]");
  for (const end of [...ends].filter((end) => end.value)) {
    const utc = new Date(end.value + "Z");
    end.value = new Date(utc - utc.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
  }
  form.addEventListener("formdata", ({ formData }) => {
    for (const { name, value } of ends) {
      if (value) formData.set(name, new Date(+new Date(value) + (name === "to" ? 59999 : 0)).toISOString());
    }
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
}

// Shows only the types that match, in open groups. An empty search puts the groups back as they were.
for (const search of all("[data-type-search]")) {
  const wasOpen = new Set(all("[data-type-group][open]"));
  search.hidden = false;
  search.addEventListener("input", () => {
    const wanted = search.value.trim().toLowerCase().replace(/\*$/, "");
    for (const row of all("[data-type]")) row.hidden = !row.textContent.toLowerCase().includes(wanted);
    for (const group of all("[data-type-group]")) {
      group.hidden = !group.querySelector("[data-type]:not([hidden])");
      group.open = Boolean(wanted || wasOpen.has(group) || group.querySelector(":checked"));
    }
    document.querySelector("[data-no-type]").hidden = all("[data-type]:not([hidden])").length > 0;
  });
  search.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
}

for (const filters of all("[data-folds-on-a-phone]")) filters.open = matchMedia("(min-width: 641px)").matches;
document.querySelector("[aria-invalid]")?.focus();

// Reloading must not make a second webhook or secret.
for (const page of all("[data-shown-once]")) history.replaceState(null, "", page.dataset.shownOnce);

document.addEventListener("click", async ({ target }) => {
  for (const menu of all(".menu[open]")) menu.open = menu.contains(target);
  if (target.matches("[data-add-row]")) {
    const row = target.previousElementSibling.cloneNode(true);
    for (const input of row.children) input.value = "";
    target.before(row);
    row.firstElementChild.focus();
  }
  if (target.matches("[data-copy]")) {
    await navigator.clipboard.writeText(decodeURIComponent(target.dataset.copy.replaceAll("+", " ")));
    target.textContent = target.dataset.done;
  }
});

document.addEventListener("keydown", ({ key }) => {
  for (const menu of key === "Escape" ? all(".menu[open]") : []) {
    menu.open = false;
    menu.firstElementChild.focus();
  }
});

refreshWhileWaiting(document.querySelector("main").outerHTML, 700);
present();
