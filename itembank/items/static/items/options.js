// The item's type and its rows of options.

const MOST = 26;
const MOVES = { up: "Move option % up", down: "Move option % down", out: "Remove option %" };
const form = document.getElementById("editor");
const list = document.getElementById("options");
const adder = document.getElementById("add-option");

const changed = () => form.dispatchEvent(new Event("input"));
const addRow = () => list.append(document.getElementById("blank-option").content.cloneNode(true));

export function setRowCount(count) {
  while (list.children.length < count) addRow();
  while (list.children.length > count) list.lastElementChild.remove();
  number();
}

function number() {
  [...list.children].forEach((row, position) => {
    const letter = String.fromCharCode(65 + position);
    row.querySelector(".letter").textContent = letter;
    Object.assign(row.querySelector("input"), { value: position, ariaLabel: `Option ${letter} is correct` });
    row.querySelector("textarea").ariaLabel = `Option ${letter}`;
    for (const button of row.querySelectorAll("button")) {
      button.ariaLabel = button.title = MOVES[button.dataset.move].replace("%", letter);
    }
  });
}

export function arrange() {
  const type = form.elements.type.value;
  number();
  for (const key of list.querySelectorAll("input")) key.type = type === "multiple_response" ? "checkbox" : "radio";
  adder.hidden = list.children.length >= (type === "true_false" ? 2 : MOST);
  document.getElementById("choice-part").hidden = type === "essay";
  document.getElementById("essay-part").hidden = type !== "essay";
}

function onType() {
  const texts = () => [...list.querySelectorAll("textarea")];
  if (form.elements.type.value === "true_false" && texts().every((text) => !text.value.trim())) {
    setRowCount(2);
    texts().forEach((text, position) => (text.value = ["True", "False"][position]));
  }
  arrange();
  changed();
}

function onMove({ target }) {
  const row = target.closest("li");
  if (!target.dataset.move) return;
  let focus = target;
  if (target.dataset.move === "up") row.previousElementSibling?.before(row);
  else if (target.dataset.move === "down") row.nextElementSibling?.after(row);
  else {
    focus = (row.nextElementSibling ?? row.previousElementSibling)?.querySelector("textarea") ?? adder;
    row.remove();
  }
  arrange();
  focus.focus();
  changed();
}

if (list) {
  form.querySelector(".types").addEventListener("change", onType);
  list.addEventListener("click", onMove);
  adder.addEventListener("click", () => {
    addRow();
    arrange();
    list.lastElementChild.querySelector("textarea").focus();
    changed();
  });
}
