import js from "@eslint/js";

const PARSES_MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ["error", "smart"],
      "prefer-const": "error",
      "no-undef": "off", // tsc knows the browser's names
      "no-restricted-properties": [
        "error",
        ...PARSES_MARKUP.map((property) => ({ property, message: "Names must stay text: use h() or fill()." })),
      ],
    },
  },
];
