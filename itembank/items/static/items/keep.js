// Keeps what is typed into a form[data-keep] until the server has it, across errors, reloads and sign-ins.
// Session storage dies with the tab, so no item stays behind on a shared computer.

const SENT = "items:sent";
if (location.hash === "#saved") {
  sessionStorage.removeItem(sessionStorage.getItem(SENT));
  history.replaceState(null, "", location.pathname + location.search);
}

const form = document.querySelector("form[data-keep]");
const place = `items:${form?.dataset.keep}:${location.pathname}`;
const isKept = (name) => (form.dataset.keepOnly ?? name) === name && name !== "csrfmiddlewaretoken";

function keep() {
  sessionStorage.setItem(place, JSON.stringify([...new FormData(form)].filter(([name]) => isKept(name))));
}

/** Put kept text back. `makeRoom` first gets the values, to add the fields that they need. */
export function restore(makeRoom = () => {}) {
  const kept = sessionStorage.getItem(place);
  if (!kept || "unsaved" in form.dataset) return;
  const values = new URLSearchParams(JSON.parse(kept));
  makeRoom(values);
  const seen = {};
  for (const field of form.querySelectorAll("input[name], textarea, select")) {
    if (field.disabled || !isKept(field.name)) continue;
    const own = values.getAll(field.name);
    if (["checkbox", "radio"].includes(field.type)) field.checked = own.includes(field.value);
    else field.value = own[(seen[field.name] = (seen[field.name] ?? -1) + 1)] ?? field.value;
    if (field.type === "textarea" && field.value) {
      for (const details of form.querySelectorAll("details")) details.open ||= details.contains(field);
    }
  }
  document.getElementById("restored").hidden = ![...values.values()].some(Boolean);
}

if (form) {
  if ("unsaved" in form.dataset) keep();
  if (form.dataset.keepOnly) restore();
  form.addEventListener("input", keep);
  form.addEventListener("submit", () => sessionStorage.setItem(SENT, place));
  document.getElementById("forget").addEventListener("click", () => {
    sessionStorage.removeItem(place);
    location.replace(location.pathname);
  });
}
