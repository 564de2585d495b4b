// Searching the topics and the documents.

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
// How a topic matches, from worst to best. Within a grade, the word's weight decides.
const [BY_OWNER, BY_PART, BY_WORD, BY_NAME] = [1, 2, 3, 4];

// As the tokeniser folds words, and without accents.
const folded = (text) => text.normalize("NFKD").toLowerCase()
  .replace(/[\u0300-\u036f\u00ad\u0640\ufe0e\ufe0f]/g, "").replace(/ß/g, "ss").replace(/ς/g, "σ").replace(/[’ʼ]/g, "'")
  .replace(/ı/g, "i").replace(/\u06cc/g, "\u064a").replace(/\u06a9/g, "\u0643");
const termsOf = (query) => folded(query).split(/[\s,，、]+/).filter(Boolean);

function once(compute) {
  let value;
  return () => (value ??= compute());
}

const searchWords = once(() => data.index.words.map(folded));
const searchTexts = once(() => data.documents.map((item) => folded([item.name, item.label ?? "", item.pieces.map(pieceText).join("")].join("\n"))));

// From a topic's number to its best match for one term.
function matchesOf(term) {
  const found = new Map();
  const offer = (topic, grade, weight, word) => {
    const best = found.get(topic);
    if (!best || (grade - best.grade || weight - best.weight) > 0) found.set(topic, { grade, weight, word });
  };
  searchWords().forEach((word, i) => {
    if (!word.includes(term)) return;
    const uses = data.index.uses[i];
    for (let j = 0; j < uses.length; j += 2) offer(uses[j], word === term ? BY_WORD : BY_PART, uses[j + 1] / 1e6, data.index.words[i]);
  });
  for (const topic of data.topics) {
    const name = folded(topic.name ?? "");
    const best = found.get(topic.number) ?? { weight: 0 };
    if (topic.parts.some((part) => String(part) === term) || name === term || termsOf(name).includes(term)) offer(topic.number, BY_NAME, best.weight, best.word);
    else if (name.includes(term)) offer(topic.number, BY_PART, 1);
    else if (folded(data.classes[topic.owner]?.name ?? "").includes(term)) offer(topic.number, BY_OWNER, topic.share);
  }
  return found;
}

// The topics that match every term, those in which the terms weigh most first.
function findTopics(query) {
  let terms = termsOf(query);
  if (searchWords().includes(terms.join(" "))) terms = [terms.join(" ")];
  const matches = terms.flatMap((term) => {
    const [found, letters] = [matchesOf(term), [...term]];
    // A long word of a script without spaces is known to the model only in pieces.
    if (found.size || !UNSPACED.test(term) || letters.length < 3) return [found];
    const pairs = letters.slice(1).map((letter, i) => matchesOf(letters[i] + letter)).filter((each) => each.size);
    return pairs.length ? pairs : [found];
  });
  return data.topics
    .filter((topic) => matches.every((each) => each.has(topic.number)))
    .map((topic) => {
      const hits = matches.map((each) => each.get(topic.number));
      return { topic, hit: hits[0], grade: Math.min(...hits.map((hit) => hit.grade)), weight: hits.reduce((product, hit) => product * hit.weight, 1) };
    })
    .sort((a, b) => b.grade - a.grade || b.weight - a.weight);
}

// Those with most of the topic first, or else those in which the first term is densest.
function findDocuments(query, topic) {
  const terms = termsOf(query);
  const keys = [...data.documents.keys()].filter((key) => terms.every((term) => searchTexts()[key].includes(term)));
  if (topic === undefined && !terms.length) return keys;
  const weight = (key) => (topic === undefined
    ? (searchTexts()[key].split(terms[0]).length - 1) / (searchTexts()[key].length + 100)
    : data.documents[key].topics.find(([number]) => number === topic)?.[1] ?? 0);
  return keys.map((key) => [key, weight(key)]).filter(([, value]) => value).sort((a, b) => b[1] - a[1]).map(([key]) => key);
}
