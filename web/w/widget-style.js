// The widget's looks. A page can set --aye-accent on .aye-channel.

export const STYLE = `
:host { all: initial; display: contents; }
* { box-sizing: border-box; margin: 0; min-width: 0; }
[hidden] { display: none !important; }
.floating, .embedded {
  --accent: var(--aye-accent, #0f766e);
  --card: light-dark(#fff, #161b23);
  --soft: light-dark(#eef0f4, #202733);
  --line: light-dark(#dfe3ea, #2a3240);
  --dim: light-dark(#5c6779, #96a1b3);
  color-scheme: light dark;
  color: light-dark(#161c26, #e6eaf1);
  font: 14px / 1.45 system-ui, sans-serif;
}
.floating { position: fixed; right: 16px; bottom: 16px; z-index: 2147483000; }
.embedded, .embedded section { height: 100%; }
section {
  display: flex; flex-direction: column; overflow: hidden;
  background: var(--card); border: 1px solid var(--line); border-radius: 14px;
}
.embedded section { min-height: 280px; max-height: 100dvh; }
.floating section { width: min(380px, 100vw - 32px); height: min(560px, 100dvh - 32px); box-shadow: 0 12px 40px #0003; }
header { display: flex; align-items: center; gap: 10px; min-height: 48px; padding: 0 8px 0 14px; border-bottom: 1px solid var(--line); }
h2 { flex: 1; font-size: 15px; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.status { padding-right: 6px; color: var(--dim); font-size: 12px; }
.status.live::before { content: "● "; color: light-dark(#15803d, #4ade80); }
button, input, textarea { font: inherit; color: inherit; border: 0; border-radius: 10px; background: none; }
button { padding: 8px 14px; background: var(--accent); color: #fff; font-weight: 600; cursor: pointer; }
:focus-visible { outline: 2px solid light-dark(var(--accent), #2dd4bf); outline-offset: -1px; }
.shut, .earlier { background: none; color: var(--dim); font-weight: 400; }
.shut { padding: 0 10px; font-size: 22px; }
.earlier { width: 100%; }
.thread { flex: 1; padding: 12px 14px; overflow-y: auto; overscroll-behavior: contain; scrollbar-width: thin; }
ol { display: flex; flex-direction: column; gap: 12px; padding: 0; list-style: none; }
li { display: flex; flex-direction: column; align-items: start; gap: 3px; }
li.own { align-items: end; }
.who { display: flex; align-items: baseline; gap: 6px; max-width: 100%; color: var(--dim); font-size: 12px; white-space: nowrap; }
.who b { overflow: hidden; text-overflow: ellipsis; }
.who :not(b) { flex: none; }
.who i { padding: 0 6px; border: 1px solid var(--line); border-radius: 8px; font-style: normal; }
code { font: 11px ui-monospace, monospace; user-select: all; }
li p { max-width: 92%; padding: 7px 11px; overflow: hidden; border-radius: 12px; background: var(--soft); white-space: pre-wrap; overflow-wrap: anywhere; }
li.own p { background: var(--accent); color: #fff; }
li.note p { padding: 0; border-radius: 0; background: none; color: var(--dim); font-style: italic; }
.problem { padding: 6px 14px; color: light-dark(#c02626, #f87171); font-size: 12px; overflow-wrap: anywhere; }
.problem:empty { display: none; }
.join { display: grid; flex: 1; gap: 10px; align-content: center; padding: 24px; text-align: center; }
.write { display: grid; grid-template-columns: 1fr auto; align-items: end; gap: 6px 8px; padding: 6px 12px 12px; border-top: 1px solid var(--line); }
.me { display: flex; grid-column: 1 / -1; align-items: baseline; gap: 4px; color: var(--dim); font-size: 12px; white-space: nowrap; }
.me input { flex: 1; padding: 3px 4px; border-radius: 4px; font-weight: 600; }
textarea, .join input { padding: 8px 11px; background: var(--soft); }
textarea { max-height: 140px; resize: none; field-sizing: content; }
@media (pointer: coarse) { textarea, input { font-size: 16px; } }
.bubble { position: relative; display: grid; width: 54px; height: 54px; padding: 0; place-items: center; border-radius: 50%; box-shadow: 0 4px 16px #0004; }
.icon { width: 24px; height: 19px; border: 2.5px solid; border-radius: 9px 9px 9px 1px; }
.unread { position: absolute; top: -3px; right: -3px; min-width: 20px; padding: 0 5px; border-radius: 10px; background: #c02626; font-size: 12px; line-height: 20px; }
.unread:empty { display: none; }
`;
