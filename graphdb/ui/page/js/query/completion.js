/** Which words fit at the editor's cursor. */

import { KEYWORDS, tokens } from "./tokens.js";

/** @import { Word } from "../types.js" */

const MOST = 50;

/**
 * What stands before the cursor, and the sections of words that fit there. The first that matches holds.
 * @type {Record<string, [RegExp, string[]][]>}
 */
const PLACES = {
  query: [
    [/-\[\w*:(?:\w+\|)*(\w*)$/, ["relationship"]],
    [/[\w(]:(?:!?\w+[|&])*!?(\w*)$/, ["kind", "family", "label"]],
    [/\b[a-z_]\w*\.([\w.]*)$/i, ["property", "key"]],
    [/\([^{}()]*\{(?:[^{}()]*,)?\s*(\w*)$/, ["property"]],
    [/(?<![\w$])([a-z_]\w*|)$/i, ["keyword", "function"]],
  ],
  sql: [
    [/\b(?:from|join)\s+(\w*)$/i, ["table", "view"]],
    [/\b[a-z_]\w*\.(\w*)$/i, ["column"]],
    [/(?<![\w$])([a-z_]\w*|)$/i, ["column", "keyword", "table", "view"]],
  ],
};

/**
 * @param {string} text
 * @param {number} cursor
 * @param {string} language
 * @param {Word[]} words
 * @param {boolean} isAsked Unasked, a word is completed only once it has begun.
 * @returns {{typed: string, words: Word[]}}
 */
export function complete(text, cursor, language, words, isAsked) {
  const before = text.slice(0, cursor);
  const sort = tokens(before, language).at(-1)?.sort;
  for (const [pattern, sections] of sort === "string" || sort === "comment" ? [] : PLACES[language]) {
    const typed = pattern.exec(before.slice(-500))?.[1];
    if (typed === undefined) continue;
    if (sections.includes("keyword") && typed.length < 2 && !isAsked) break;
    const keywords = KEYWORDS[language].map((name) => ({
      section: "keyword",
      name,
      of: null,
      description: null,
    }));
    const owners = ownersAt(text, before, language);
    const fitting = [...keywords, ...words].filter(
      (word) =>
        sections.includes(word.section) &&
        word.name.toLowerCase().startsWith(typed.toLowerCase()) &&
        (!["property", "key", "column"].includes(word.section) ||
          !owners.length ||
          owners.includes(word.of ?? "")),
    );
    const byName = new Map(fitting.reverse().map((word) => [word.name, word]));
    const isKey = (/** @type {Word} */ word) => Number(word.section === "key"); // those of attrs come last
    const sorted = [...byName.values()].sort((a, b) => isKey(a) - isKey(b) || a.name.localeCompare(b.name));
    const found = sorted.slice(0, MOST);
    return { typed, words: found.length === 1 && found[0].name === typed ? [] : found };
  }
  return { typed: "", words: [] };
}

/**
 * The tables whose columns fit, where the text tells: those after FROM, or that of the variable's label.
 * @param {string} text @param {string} before @param {string} language
 */
function ownersAt(text, before, language) {
  if (language === "sql")
    return [...text.matchAll(/\b(?:from|join)\s+(\w+)/gi)].map((match) => match[1].toLowerCase());
  const variable = /(\w+)\.[\w.]*$/.exec(before.slice(-500))?.[1];
  const label = variable && new RegExp(String.raw`\(\s*${variable}\s*:(\w+)`).exec(text)?.[1].toLowerCase();
  if (!label) return [];
  return [["tensor", "model", "scope", "graph"].includes(label) ? label : "node"];
}
