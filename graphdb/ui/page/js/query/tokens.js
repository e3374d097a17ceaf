/** Splitting a query or SQL into the pieces that the editor colours. */

/** @type {Record<string, string[]>} */
export const KEYWORDS = {
  query:
    `MATCH OPTIONAL WHERE WITH UNWIND RETURN DISTINCT ORDER BY ASC DESC SKIP LIMIT UNION ALL AS AND OR NOT
    IN IS NULL TRUE FALSE EXISTS CASE WHEN THEN ELSE END STARTS ENDS CONTAINS`.split(/\s+/),
  sql: `SELECT FROM WHERE JOIN LEFT USING ON GROUP BY HAVING ORDER ASC DESC LIMIT UNION ALL DISTINCT AS AND OR
    NOT IN IS NULL TRUE FALSE LIKE BETWEEN EXISTS CASE WHEN THEN ELSE END WITH DESCRIBE`.split(/\s+/),
};

const SHARED = String.raw`(?<parameter>\$\w+)|(?<property>\.[a-z_]\w*)|(?<number>\d[\w.]*)|(?<word>\w+)|[^]`;
/** @type {Record<string, RegExp>} */
const TOKENS = {
  query: new RegExp(
    String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|$))|(?<string>'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?)` +
      String.raw`|(?<label>:!?[A-Z][\w|&!]*)|${SHARED}`,
    "gu",
  ),
  sql: new RegExp(String.raw`(?<comment>--.*|/\*[^]*?(?:\*/|$))|(?<string>'[^']*'?)|${SHARED}`, "gu"),
};

/** @param {string} text @param {string} language */
export function tokens(text, language) {
  return [...text.matchAll(TOKENS[language])].map((match) => {
    const [sort = ""] = Object.entries(match.groups ?? {}).find(([, found]) => found !== undefined) ?? [];
    const isKeyword = sort === "word" && KEYWORDS[language].includes(match[0].toUpperCase());
    return { text: match[0], start: match.index, sort: isKeyword ? "keyword" : sort };
  });
}
