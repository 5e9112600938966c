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
  if (markup) document.getElementById("preview").innerHTML = markup;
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
