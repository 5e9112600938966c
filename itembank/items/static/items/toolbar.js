// Buttons that type the notation into the text box that was last used.

const form = document.getElementById("editor");
const dialog = document.getElementById("media-dialog");
const upload = dialog.querySelector("form");
let lastBox;

const box = () => (lastBox?.checkVisibility() ? lastBox : form.querySelector("[name=stem], [name=body]"));

function type(text) {
  box().focus();
  // Unlike setting the value, this joins the browser's undo history.
  document.execCommand("insertText", false, text);
}

function wrap({ before = "", after = "", sample = "text", then, formula }) {
  const { value, selectionStart, selectionEnd } = box();
  // A double click takes the space after a word too, and no mark may close after a space.
  const selected = value.slice(selectionStart, selectionEnd).trimEnd();
  box().selectionEnd = selectionStart + selected.length;
  const inFormula = value.slice(0, selectionStart).split(/(?<!\\)\$/).length % 2 === 0 && value.includes("$", selectionEnd);
  if (formula !== undefined && !inFormula) [before, after] = [`$${before}`, `${after}$`];
  const inner = sample && (selected || sample);
  type(before + inner + after);
  // Leave selected whatever the author will want to type over next.
  const next = selected && then;
  const start = selectionStart + before.length + (next ? inner.length + after.indexOf(then) : 0);
  box().setSelectionRange(start, start + (next || inner).length);
}

async function send(file) {
  const body = new FormData();
  body.set("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  body.set("file", file);
  return fetch(upload.dataset.upload, { method: "POST", body })
    .then((response) => response.json())
    .catch(() => ({ error: "The upload failed. The file may be too large, or your sign-in may have expired." }));
}

function openDialog(files) {
  upload.reset();
  upload.querySelector("[role=alert]").hidden = true;
  dialog.showModal();
  if (files) {
    upload.elements.file.files = files;
    upload.elements.alt.focus();
  }
}

form.addEventListener("focusin", ({ target }) => {
  if (target.matches("[data-notation]")) lastBox = target;
});
form.querySelector(".toolbar").addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.id === "add-media") openDialog();
  else if (button?.id === "show-formulas") {
    const formulas = document.getElementById("formulas");
    formulas.hidden = !formulas.hidden;
    button.ariaExpanded = String(!formulas.hidden);
  } else if (button) wrap(button.dataset);
});
form.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || event.altKey || !event.target.matches("[data-notation]")) return;
  const button = form.querySelector(`[data-shortcut="${CSS.escape(event.key)}"]`);
  if (button) {
    event.preventDefault();
    wrap(button.dataset);
  }
});
form.addEventListener("paste", (event) => {
  const { files, types } = event.clipboardData;
  // Word puts a picture of the text on the clipboard beside the text itself.
  if (files.length && !types.includes("text/plain") && event.target.matches("[data-notation]")) {
    event.preventDefault();
    openDialog(files);
  }
});
upload.addEventListener("submit", async (event) => {
  if (event.submitter.value === "cancel") return;
  event.preventDefault();
  const { src, error } = await send(upload.elements.file.files[0]);
  Object.assign(upload.querySelector("[role=alert]"), { textContent: error, hidden: !error });
  if (error) return;
  dialog.close();
  type(`![${upload.elements.alt.value.replace(/[[\]\\]/g, "\\$&")}](${src})`);
});
