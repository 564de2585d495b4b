// Searching the topics and the documents.

const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
// How a topic matches, from worst to best. Within a grade, the word's weight decides.
const [BY_OWNER, BY_PART, BY_WORD, BY_NAME] = [1, 2, 3, 4];

// As the tokeniser folds words, and without accents.
const folded = (text) => text.normalize("NFKD").toLowerCase()
  .replace(/[\u0300-\u036f\u00ad\u0640\ufe0e\ufe0f]/g, "").replace(/ß/g, "ss").replace(/ς/g, "σ").replace(/[’ʼ]/g, "'")
  .replace(/ı/g, "i").replace(/\u06cc/g, "\u064a").replace(/\u06a9/g, "\u0643");
// Punctuation, but for what belongs to a word such as C#, @name or 5%.
const MARKS = "(?:(?![#@%])[\\s\\p{P}])+";
const trimmed = (term) => term.replace(new RegExp(`^${MARKS}|${MARKS}$`, "gu"), "");

// Words and quoted phrases as they were typed. Mere punctuation counts only if there is nothing else.
function typedTerms(query) {
  const typed = folded(query).match(/["“”„«»「『][^"“”„«»」』]+["“”«»」』]?|[^\s,，、"“”„«»「」『』]+/gu) ?? [];
  return typed.some(trimmed) ? typed.filter(trimmed) : typed;
}

const termsOf = (query) => typedTerms(query).flatMap((term) => (trimmed(term) || term).split(/\s+/));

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

// A letter of a script that has spaces. Korean joins particles to its words, and so counts as none.
const LETTER = `(?:(?!${UNSPACED.source}|\\p{sc=Hangul})[\\p{L}\\p{N}\\p{M}])`;
const BOUNDARY = `(?:(?<!${LETTER})|(?!${LETTER}))`;
const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// A term matches whole words. Only if no document has those does it match their start, or any part.
function patternOf(typed) {
  const term = trimmed(typed);
  const core = term ? term.split(new RegExp(MARKS, "u")).map(literal).join(MARKS) : literal(typed);
  // Looking back only once the term is found keeps a search of megabytes quick.
  const start = `${core}(?<=${BOUNDARY}${core})`;
  const ways = [typed.endsWith("*") ? start : start + BOUNDARY, start, core].map((source) => new RegExp(source, "gu"));
  const way = ways.findIndex((pattern) => searchTexts().some((text) => text.search(pattern) >= 0));
  return { term, pattern: ways.at(way), inPart: way > 0 };
}

// Those with most of the topic first, or else those in which the first term is densest.
function findDocuments(patterns, topic) {
  const keys = [...data.documents.keys()].filter((key) => patterns.every((pattern) => searchTexts()[key].search(pattern) >= 0));
  if (topic === undefined && !patterns.length) return keys;
  const weight = (key) => (topic === undefined
    ? searchTexts()[key].match(patterns[0]).length / (searchTexts()[key].length + 100)
    : data.documents[key].topics.find(([number]) => number === topic)?.[1] ?? 0);
  return keys.map((key) => [key, weight(key)]).filter(([, value]) => value).sort((a, b) => b[1] - a[1]).map(([key]) => key);
}

// Where the patterns match, as pairs of places in `text`. Folding changes its length.
function matchesIn(text, patterns) {
  if (!patterns.length) return [];
  const places = [];
  let [plain, place] = ["", 0];
  for (const letter of text) {
    plain += folded(letter);
    while (places.length < plain.length) places.push(place);
    place += letter.length;
  }
  return patterns.flatMap((pattern) => [...plain.matchAll(pattern)])
    .map(({ index, 0: { length } }) => [places[index], places[index + length] ?? text.length])
    .sort(([a], [b]) => a - b);
}
