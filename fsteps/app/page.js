// Controls send actions, and show what the server holds; see controls.py.
const places = new Map();
let sent = 0;

function send(element, action, details) {
  places.set(++sent, element.getBoundingClientRect());
  Shiny.setInputValue("act", { action, details, number: sent }, { priority: "event" });
}

function act(element, ...value) {
  send(element, element.dataset.action, [...JSON.parse(element.dataset.details), ...value]);
}

function valueOf(element) {
  if (element.type === "checkbox") return element.checked;
  if (element.type === "number") return element.value === "" ? null : element.valueAsNumber;
  if (!element.dataset.list) return element.value;
  return element.value.split(element.dataset.list).map((item) => item.trim()).filter(Boolean);
}

function setValue(element, value) {
  if (element.type === "checkbox") element.checked = value;
  else element.value = element.dataset.list ? value.join(`${element.dataset.list} `) : (value ?? "");
}

function refuse(text, place) {
  const box = document.getElementById("refusal");
  Object.assign(box, { textContent: text, hidden: false });
  const fitsBelow = place.bottom + box.offsetHeight + 8 < innerHeight;
  box.style.top = `${Math.max(8, fitsBelow ? place.bottom + 4 : place.top - box.offsetHeight - 4)}px`;
  box.style.left = `${Math.max(8, Math.min(place.left, innerWidth - box.offsetWidth - 24))}px`;
}

Shiny.addCustomMessageHandler("show", ({ number, refusal, values }) => {
  if (refusal && places.has(number)) refuse(refusal, places.get(number));
  places.delete(number);
  if (number < sent) return; // A later answer is on its way.
  for (const element of document.querySelectorAll("[data-key]")) {
    if (element.dataset.key in values && !element.isBeingEdited) setValue(element, values[element.dataset.key]);
  }
  for (const element of document.querySelectorAll("[data-if]")) {
    element.hidden = !JSON.parse(element.dataset.is).includes(values[element.dataset.if]);
  }
});

function closePicker(element) {
  const box = element.closest(".picker")?.querySelector("input");
  if (!box) return;
  box.value = "";
  document.activeElement.blur();
}

document.addEventListener("click", ({ target, detail }) => {
  // After the first click of two, another row's button may lie under the pointer.
  if (!target.matches("button[data-action]") || detail > 1) return;
  act(target);
  closePicker(target);
});

document.addEventListener("input", ({ target }) => {
  target.isBeingEdited = true;
  if (target.dataset.typing) send(target, target.dataset.typing, [target.value]);
});

document.addEventListener("change", ({ target }) => {
  target.isBeingEdited = false;
  if (target.matches("[data-action][data-key]")) act(target, valueOf(target));
});

document.addEventListener("focusout", ({ target }) => (target.isBeingEdited = false));

// Keeps the focus in the search box, and so its list open, until the click is over.
document.addEventListener("mousedown", (event) => event.target.closest(".options") && event.preventDefault());

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  const picker = target.closest(".picker");
  if (!picker) return;
  const stops = [...picker.querySelectorAll("input, button")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step) {
    event.preventDefault();
    stops[stops.indexOf(target) + step]?.focus();
  } else if (key === "Enter" && target === stops[0] && target.value) {
    act(target, target.value);
    closePicker(target);
  } else if (key === "Escape") {
    target.blur();
  }
});

for (const type of ["pointerdown", "keydown", "wheel"]) {
  document.addEventListener(type, () => (document.getElementById("refusal").hidden = true));
}

// Refuses an oversized file before Shiny starts to upload it.
document.addEventListener(
  "change",
  (change) => {
    const limit = change.target.closest("[data-most-bytes]");
    if (limit && change.target.files?.[0]?.size > Number(limit.dataset.mostBytes)) {
      change.stopImmediatePropagation();
      change.target.value = "";
      refuse(limit.dataset.refusal, limit.getBoundingClientRect());
    }
  },
  true,
);
