// Shows the bar of bulk actions once an item is ticked, with only the field that the chosen action needs.

const form = document.getElementById("bulk");

function update({ target } = {}) {
  const ticks = [...form.querySelectorAll("[name=item]")];
  if (target?.id === "tick-page") for (const tick of ticks) tick.checked = target.checked;
  const count = ticks.filter((tick) => tick.checked).length;
  document.getElementById("ticked").textContent = `${count} ticked`;
  document.getElementById("bulk-bar").hidden = !count;
  for (const label of form.querySelectorAll("[data-for]")) {
    label.hidden = !label.dataset.for.split(" ").includes(form.elements["bulk-action"].value);
  }
}

if (form) {
  form.addEventListener("change", update);
  update();
}
