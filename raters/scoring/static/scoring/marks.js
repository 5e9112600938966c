// Type a score for each criterion in turn, or B or O for a code, then Enter.
const form = document.querySelector("form.marks");
const rows = [...form.querySelectorAll("fieldset[data-criterion]")];
const codes = [...form.querySelectorAll("input[name=code]")];
const points = (row) => [...row.querySelectorAll("input")];
const scored = (row) => points(row).some((input) => input.checked);
let at = 0;
let typed = "";
let sent = false;

function moveTo(row) {
  at = Math.max(0, Math.min(row, rows.length - 1));
  typed = "";
  rows.forEach((each, index) => each.classList.toggle("typing", index === at));
}

function clear(inputs) {
  inputs.forEach((input) => (input.checked = false));
}

function choose(input) {
  clear(codes.includes(input) ? rows.flatMap(points) : codes);
  input.checked = true;
}

function type(character) {
  const beginning = (text) => points(rows[at]).filter((input) => input.value.startsWith(text));
  // "3" waits for a ".5" where the scale has one. Any other digit is then the next criterion's.
  if (typed && !beginning(typed + character).length && scored(rows[at]) && at < rows.length - 1 && character !== ".") moveTo(at + 1);
  else if (!beginning(typed + character).length) typed = "";
  typed += character;
  const possible = beginning(typed);
  const exact = possible.find((input) => input.value === typed);
  // A score that is not on the scale must not leave an earlier one standing for Enter to send.
  if (exact) choose(exact);
  else clear(points(rows[at]));
  if (!possible.length) typed = "";
  else if (exact && possible.length === 1) moveTo(at + 1);
}

function enter() {
  const missing = rows.findIndex((row) => !scored(row));
  if (missing < 0 || codes.some((input) => input.checked)) form.requestSubmit();
  else moveTo(missing);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key === "," ? "." : event.key.toLowerCase();
  const code = codes.find((input) => input.value[0] === key);
  if (/^[\d.-]$/.test(key)) {
    if (!event.repeat) type(key);
  } else if (code) choose(code);
  else if (key === "backspace") {
    if (!scored(rows[at])) moveTo(at - 1);
    clear([...points(rows[at]), ...codes]);
    typed = "";
  } else if (key === "enter" && !event.target.closest("a, button, summary")) {
    if (!event.repeat) enter();
  } else return;
  event.preventDefault();
});

form.addEventListener("change", (event) => {
  if (event.target.type !== "radio") return;
  choose(event.target);
  const row = rows.findIndex((each) => each.contains(event.target));
  if (row >= 0) moveTo(row + 1);
});

form.addEventListener("submit", (event) => {
  if (sent) event.preventDefault();
  sent = true;
  setTimeout(() => (sent = false), 3000);
});

moveTo(0);
