// Shows the bar of bulk actions once an item is ticked, with only the field that the chosen action needs.

const form = document.getElementById("bulk");

function update({ target } = {}) {
  const ticks = [...form.querySelectorAll("[name=item]")];
  const everything = form.elements["bulk-everything"];
  if (target?.id === "tick-page" || (target && target === everything && target.checked)) {
    for (const tick of ticks) tick.checked = target.checked;
  }
  const onPage = ticks.filter((tick) => tick.checked).length;
  if (everything && !onPage) everything.checked = false;
  const count = everything?.checked ? form.dataset.count - (ticks.length - onPage) : onPage;
  document.getElementById("ticked").textContent = `${count.toLocaleString("en")} ticked`;
  document.getElementById("bulk-bar").hidden = !count;
  for (const label of form.querySelectorAll("[data-for]")) {
    label.hidden = !label.dataset.for.split(" ").includes(form.elements["bulk-action"].value);
  }
}

if (form) {
  form.addEventListener("change", update);
  // After Back, the browser puts the ticks back only once this script has run.
  addEventListener("pageshow", () => setTimeout(update));
  update();
}
