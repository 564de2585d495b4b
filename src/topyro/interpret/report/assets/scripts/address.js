// What is selected lives in the address, so that a link, a reload and Back all keep it.

let state = {};
let lastControl = null;
const watchers = [];

function stateOf(hash) {
  const text = hash.replace(/^#/, "");
  return text.includes("=") ? Object.fromEntries(new URLSearchParams(text)) : { at: text };
}

const addressOf = (parts) => `#${new URLSearchParams(parts)}`;
const link = (changes, ...children) => make("a", { href: addressOf(changes) }, children);

// `draw` runs at the start, and whenever one of `keys` changes.
function watch(keys, draw) {
  watchers.push({ keys, draw });
}

function show(next) {
  state = next;
  for (const watcher of watchers) {
    const values = JSON.stringify(watcher.keys.map((key) => state[key]));
    if (values !== watcher.values) watcher.draw();
    watcher.values = values;
  }
}

// An empty value takes its key out of the address.
// A run of changes by one `control`, such as typing or arrow keys, is one step of the history.
function go(changes, control = null) {
  const parts = Object.entries({ ...state, ...changes }).map(([key, value]) => [key, String(value)]).filter(([, value]) => value);
  const address = addressOf(parts);
  const replace = (control !== null && control === lastControl) || address === location.hash;
  history[replace ? "replaceState" : "pushState"]({ expanded }, "", address);
  lastControl = control;
  show(Object.fromEntries(parts));
}

const endRun = () => (lastControl = null);

// `at` names a section or a table. A link into a topic that is not there leads to the word of that.
function arrive() {
  const at = state.at ?? "";
  const table = byId(at) ? null : document.querySelector(`.table[data-file="${CSS.escape(at)}"]`);
  const place = byId(at) ?? table ?? (at.startsWith("topic-") ? byId("topic-detail") : null);
  if (!place?.hasAttribute("tabindex")) return;
  if (table) expand(at, 1);
  place.scrollIntoView();
  place.focus({ preventScroll: true });
}

function follow(target, control = null) {
  go(stateOf(target.hash), control);
  const browser = target.hasAttribute("data-stay") && target.closest(".browser");
  if (!browser) arrive();
  // The list stays in view as the page scrolls, and the top of what it opens may not have.
  else if (browser.getBoundingClientRect().top < 0) browser.scrollIntoView();
}

function searchBox(id, key, at, cleared = {}) {
  const box = byId(id);
  box.addEventListener("input", () => go({ at, [key]: box.value, ...cleared }, box));
  box.addEventListener("change", endRun);
  watch([key], () => box.value !== (state[key] ?? "") && (box.value = state[key] ?? ""));
}

function enter() {
  const known = history.state;
  endRun();
  restoreExpanded(known?.expanded ?? expanded);
  show(stateOf(location.hash));
  // The browser puts back the scrolling of a step that it has seen, now that the page is as long.
  if (!known) arrive();
  history.replaceState({ expanded }, "");
}

function startAddress() {
  const toggle = byId("menu");
  document.addEventListener("click", (event) => {
    toggle.setAttribute("aria-expanded", event.target === toggle && toggle.getAttribute("aria-expanded") === "false");
    const target = event.target.closest("a[href^='#']");
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    follow(target);
  });
  addEventListener("keydown", ({ key }) => key === "Escape" && toggle.setAttribute("aria-expanded", false));
  addEventListener("popstate", enter);
  enter();
}
