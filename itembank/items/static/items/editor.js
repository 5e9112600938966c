// The item and passage editors: restore unsaved text, and show the server's preview and checks while typing.

import { restore } from "./keep.js";
import { arrange, setRowCount } from "./options.js";
import "./toolbar.js";

const PAUSE_MS = 250;
const form = document.getElementById("editor");
let timer;
let newest = 0;

async function preview() {
  const turn = ++newest;
  const options = { method: "POST", body: new URLSearchParams(new FormData(form)), redirect: "error" };
  const response = await fetch(form.dataset.preview, options).catch(() => null);
  const markup = response?.ok && (await response.text());
  if (turn !== newest) return;
  document.getElementById("signed-out").hidden = Boolean(markup);
  if (markup) show(markup);
}

function show(markup) {
  const panel = document.getElementById("preview");
  const next = Object.assign(document.createElement("template"), { innerHTML: markup }).content;
  // Media are never cached, so those already on the page are kept rather than fetched at each keystroke.
  const loaded = new Map([...panel.querySelectorAll("img, audio")].map((node) => [node.outerHTML, node]));
  for (const node of next.querySelectorAll("img, audio")) {
    const same = loaded.get(node.outerHTML);
    if (loaded.delete(node.outerHTML)) node.replaceWith(same);
  }
  panel.replaceChildren(next);
}

if (document.getElementById("options")) {
  restore((values) => setRowCount(values.getAll("options").length));
  arrange();
} else restore();
preview();
form.addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(preview, PAUSE_MS);
});
