// What the reader has expanded is kept with each step of the history.
// Otherwise a reload or Back would scroll as far down a shorter page.

// From a part's key to how far it is open.
let expanded = {};
const drawers = new WeakMap();

// `draw` gets how far `element` is open, from 0: now, and whenever that changes.
function expandable(element, key, draw) {
  let drawn;
  const redraw = () => drawn !== (expanded[key] ?? 0) && draw((drawn = expanded[key] ?? 0));
  element.dataset.expands = key;
  drawers.set(element, redraw);
  redraw();
  return element;
}

function restoreExpanded(next) {
  expanded = next;
  for (const element of document.querySelectorAll("[data-expands]")) drawers.get(element)();
}

function expand(key, level) {
  restoreExpanded({ ...expanded, [key]: level });
  history.replaceState({ expanded }, "");
}

// On closing, the button stays where it was on the screen, with what it closed just above it.
function expandButton(key, kind, names, draw) {
  const click = () => {
    const [closing, { top }] = [expanded[key], button.getBoundingClientRect()];
    expand(key, closing ? 0 : 1);
    if (closing) scrollBy(0, button.getBoundingClientRect().top - top);
  };
  const button = make("button", { class: kind, click });
  return expandable(button, key, (open) => {
    draw(open);
    fill(button, names[open]);
    button.setAttribute("aria-expanded", open > 0);
  });
}

function startDetails() {
  document.querySelectorAll("details").forEach((details, i) => {
    expandable(details, `details-${i}`, (open) => (details.open = open > 0));
    details.addEventListener("toggle", () => expand(`details-${i}`, Number(details.open)));
  });
}
