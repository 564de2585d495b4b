// What is selected lives in the address, so that a link, a reload and Back all keep it.

let state = {};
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
function go(changes, replace = false) {
  const parts = Object.entries({ ...state, ...changes }).map(([key, value]) => [key, String(value)]).filter(([, value]) => value);
  const address = addressOf(parts);
  history[replace || address === location.hash ? "replaceState" : "pushState"]({ visited: true }, "", address);
  show(Object.fromEntries(parts));
}

function arrive() {
  const place = byId(state.at ?? "");
  if (!place?.hasAttribute("tabindex")) return;
  place.scrollIntoView();
  place.focus({ preventScroll: true });
}

// One search is one step of the history, however many keys it took.
function searchBox(id, key, at, cleared = {}) {
  const box = byId(id);
  let typedInto = null;
  box.addEventListener("input", () => {
    go({ at, [key]: box.value, ...cleared }, typedInto === location.hash);
    typedInto = location.hash;
  });
  box.addEventListener("change", () => (typedInto = null));
  watch([key], () => box.value !== (state[key] ?? "") && (box.value = state[key] ?? ""));
}

function startAddress() {
  document.addEventListener("click", (event) => {
    const target = event.target.closest("a[href^='#']");
    if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(stateOf(target.hash));
    const browser = target.hasAttribute("data-stay") && target.closest(".browser");
    if (!browser) arrive();
    // The list stays in view as the page scrolls, and the top of what it opens may not have.
    else if (browser.getBoundingClientRect().top < 0) browser.scrollIntoView();
  });
  addEventListener("popstate", (event) => {
    show(stateOf(location.hash));
    // The browser puts back the scrolling of a step that it has seen.
    if (!event.state) arrive();
    history.replaceState({ visited: true }, "");
  });
  show(stateOf(location.hash));
  arrive();
  history.replaceState({ visited: true }, "");
}
