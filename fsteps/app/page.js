// Sends what happens in server-drawn tables to the server; see widgets.event.
function send(element) {
  const value = element.type === "checkbox" ? element.checked : element.valueAsNumber;
  const details = [...JSON.parse(element.dataset.details), value ?? null];
  Shiny.setInputValue(element.dataset.event, { details }, { priority: "event" });
}

document.addEventListener("click", ({ target }) => target.matches("button[data-event]") && send(target));
document.addEventListener("change", ({ target }) => target.matches("input[data-event]") && send(target));

// Refuses an oversized file before Shiny starts to upload it.
document.addEventListener(
  "change",
  (change) => {
    const limit = change.target.closest("[data-most-bytes]");
    if (limit && change.target.files?.[0]?.size > Number(limit.dataset.mostBytes)) {
      change.stopImmediatePropagation();
      change.target.value = "";
      Shiny.setInputValue("too_large", true, { priority: "event" });
    }
  },
  true,
);
