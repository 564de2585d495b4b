// The screen shows one class, topic or group at a time. Paper gets them all.

let undoPrinting = null;

// A heading and the first table under it are one block, as browsers pass over break-after: avoid.
function paperCard(detail) {
  const parts = detail.flat(Infinity).filter(Boolean);
  const n = 1 + parts.findIndex((part) => part.matches("div"));
  return make("div", { class: "card" }, make("div", { class: "opening" }, parts.slice(0, n)), parts.slice(n));
}

function prepareToPrint() {
  if (undoPrinting) return;
  const pages = {
    "class-pages": () => classesInOrder.map((item) => classDetail(item, 1)),
    "topic-pages": () => leftoversLast(data.topics, (topic) => topic).map((topic) => topicDetail(topic, 1)),
    "group-pages": () => data.by.names.map((_, term) => groupDetail(term)),
  };
  const holders = Object.keys(pages).map(byId).filter(Boolean);
  for (const holder of holders) fill(holder, pages[holder.id]().map(paperCard));
  const before = expanded;
  const parts = [...document.querySelectorAll("details, .rest.printed")].map((each) => [each.dataset.expands, 1]);
  restoreExpanded(Object.fromEntries(parts));
  undoPrinting = () => {
    for (const holder of holders) fill(holder);
    restoreExpanded(before);
  };
}

function finishPrinting() {
  undoPrinting?.();
  undoPrinting = null;
}

function startPrinting() {
  addEventListener("beforeprint", prepareToPrint);
  addEventListener("afterprint", finishPrinting);
  // Some browsers change the medium and send neither event.
  matchMedia("print").addEventListener("change", ({ matches }) => (matches ? prepareToPrint() : finishPrinting()));
}
