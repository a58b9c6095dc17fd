// A text editor. It lives in a shadow root, where its styles need no exception from the security policy.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic as Mark, lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, type Text } from "@codemirror/state";
import { EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";

import type { Diagnostic } from "../api/schema";

const underline = (colour: string): Record<string, string> => ({
  backgroundImage: "none",
  textDecoration: `underline wavy ${colour}`,
});
const dot = (colour: string): Record<string, string> => ({
  content: "normal",
  background: colour,
  borderRadius: "50%",
  scale: "0.6",
});

const LOOK = [
  EditorView.theme({
    "&": { height: "100%", fontSize: "13px" },
    "&.cm-focused": { outline: "none" },
    ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
    ".cm-content": { caretColor: "var(--text)" },
    ".cm-gutters": { background: "var(--surface)", color: "var(--faint)", border: "none" },
    ".cm-activeLineGutter": { background: "var(--sunken)" },
    ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--line)" },
    ".cm-lintRange-error": underline("var(--bad)"),
    ".cm-lintRange-warning": underline("var(--warn)"),
    ".cm-lint-marker-error": dot("var(--bad)"),
    ".cm-lint-marker-warning": dot("var(--warn)"),
  }),
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.propertyName, color: "var(--busy)" },
      { tag: tags.string, color: "var(--good)" },
      { tag: tags.comment, color: "var(--faint)" },
    ]),
  ),
];

/** The offset of a line and column, which count characters from 1. */
function offsetOf(text: Text, line: number, column: number): number {
  const found = text.line(Math.max(1, Math.min(line, text.lines)));
  return found.from + [...found.text].slice(0, column - 1).join("").length;
}

function mark(text: Text, { location, severity, message, help }: Diagnostic): Mark[] {
  if (!location) return [];
  const [from, to] = [
    offsetOf(text, location.line, location.column),
    offsetOf(text, location.line, location.column + location.length),
  ];
  return [{ from, to, severity, message: help ? `${message}; ${help}` : message }];
}

interface Props {
  label: string;
  /** What it starts with. For another text, give it another key. */
  text: string;
  /** Without it, the text can only be read. */
  changed?: (text: string) => void;
  findings?: Diagnostic[];
  /** The finding to put the cursor at. */
  target?: Diagnostic;
}

export function Editor(props: Props): JSX.Element {
  const [holder, view, latest] = [useRef<HTMLDivElement>(null), useRef<EditorView>(null), useRef(props)];
  latest.current = props;
  useEffect(() => {
    const { label, text, changed } = latest.current;
    const root = holder.current?.attachShadow({ mode: "open" });
    const extensions = [
      [
        LOOK,
        yaml(),
        lineNumbers(),
        lintGutter(),
        highlightActiveLineGutter(),
        highlightSpecialChars(),
        history(),
        EditorView.lineWrapping,
      ],
      keymap.of([...defaultKeymap, ...historyKeymap]),
      EditorState.readOnly.of(!changed),
      EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        // A script whose line ends changed would be a new script.
        if (docChanged)
          latest.current.changed?.(state.doc.sliceString(0, undefined, text.includes("\r\n") ? "\r\n" : "\n"));
      }),
    ];
    const made = new EditorView({ doc: text, extensions, parent: root, root });
    view.current = made;
    return () => made.destroy();
  }, [holder, latest, view]);

  const { findings, target } = props;
  useEffect(() => {
    const state = view.current?.state;
    if (state)
      view.current?.dispatch(
        setDiagnostics(
          state,
          (findings ?? []).flatMap((found) => mark(state.doc, found)),
        ),
      );
  }, [findings, view]);
  useEffect(() => {
    if (!target?.location || !view.current) return;
    const anchor = offsetOf(view.current.state.doc, target.location.line, target.location.column);
    view.current.dispatch({ selection: { anchor }, scrollIntoView: true });
    view.current.focus();
  }, [target, view]);
  return <div class="editor" ref={holder} />;
}
