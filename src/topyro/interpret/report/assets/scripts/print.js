// The screen shows one class, topic or group at a time. Paper gets them all.

let undoPrinting = null;

function prepareToPrint() {
  if (undoPrinting) return;
  const pages = {
    "class-pages": () => classesInOrder.map((item) => classDetail(item, 1)),
    "topic-pages": () => leftoversLast(data.topics, (topic) => topic).map((topic) => topicDetail(topic, 1)),
    "group-pages": () => data.by.names.map((_, term) => groupDetail(term)),
  };
  const holders = Object.keys(pages).map(byId).filter(Boolean);
  for (const holder of holders) fill(holder, pages[holder.id]().map((parts) => make("div", { class: "card" }, parts)));
  const closed = [...document.querySelectorAll("details:not([open])")];
  const shortened = [...document.querySelectorAll(".rest.printed[aria-expanded='false']")];
  for (const details of closed) details.open = true;
  for (const button of shortened) button.click();
  undoPrinting = () => {
    for (const holder of holders) fill(holder);
    for (const details of closed) details.open = false;
    for (const button of shortened) button.click();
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
