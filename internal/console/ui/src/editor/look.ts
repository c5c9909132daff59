import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--code-keyword)" },
  { tag: [tags.string, tags.regexp], color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--code-number)" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName)], color: "var(--code-call)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const tint = (colour: string, percent: number) => `color-mix(in srgb, var(--${colour}) ${percent}%, transparent)`;

const theme = EditorView.theme({
  "&": { height: "100%", maxHeight: "inherit", color: "var(--text)", backgroundColor: "var(--surface)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "13px / 1.6 var(--mono)", overflow: "auto" },
  ".cm-content": { padding: "8px 0" },
  ".cm-cursor": { borderLeftColor: "var(--text)" },
  ".cm-gutters": { color: "var(--muted)", backgroundColor: "var(--surface)", border: "none" },
  ".cm-activeLine, .cm-activeLineGutter": { backgroundColor: "transparent" },
  "&.cm-focused .cm-activeLine": { backgroundColor: tint("text", 4) },
  ".cm-selectionBackground, &.cm-focused > .cm-scroller > .cm-selectionLayer .cm-selectionBackground": {
    background: tint("info", 22),
  },
  ".cm-tooltip, .cm-panels": { color: "var(--text)", backgroundColor: "var(--sunken)", borderColor: "var(--border)" },
  ".cm-tooltip": { borderRadius: "var(--radius)", boxShadow: "var(--shadow)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--mono)", fontSize: "12.5px", maxHeight: "16em" },
  ".cm-completionDetail": { fontStyle: "normal", opacity: "0.75" },
  ".cm-tooltip-autocomplete ul li[aria-selected]": { color: "var(--on-accent)", background: "var(--accent)" },
  ".cm-textfield, .cm-button": { background: "var(--surface)", border: "1px solid var(--border)", fontSize: "12px" },
  // The content policy forbids the data: images with which CodeMirror underlines.
  ".cm-lintRange-error": {
    backgroundImage: "none",
    textDecoration: "underline wavy var(--bad)",
    backgroundColor: tint("bad", 14),
  },
  ".cm-lintPoint:after": { borderBottomColor: "var(--bad)" },
  ".cm-deletedChunk": { backgroundColor: tint("bad", 12) },
  "&.cm-merge-b .cm-changedLine": { backgroundColor: tint("good", 12) },
  "&.cm-merge-b .cm-changedText": { background: tint("good", 25) },
  "&.cm-merge-b .cm-deletedText, .cm-deletedChunk .cm-deletedText": { background: tint("bad", 25) },
  ".cm-collapsedLines:before, .cm-collapsedLines:after": { content: "none" },
  ".cm-collapsedLines": { color: "var(--muted)", background: "var(--sunken)" },
});

export const look = [theme, syntaxHighlighting(colours)];
