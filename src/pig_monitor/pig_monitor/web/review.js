// The review queue: show a sample, send its label, go on, undo.
const { kind } = $("#review").dataset;
const editor = kind === "frame" ? new BoxEditor($("#boxes")) : null;
let waiting = [];
let sending = false;

function show() {
  const [item] = waiting;
  $("#sample").hidden = !item;
  $("#about").textContent = item
    ? `${waiting.length} to review. ${item.sensor}, ${item.when}${item.label && `: the model says ${item.label}`}.`
    : "Nothing to review yet. The barn keeps samples as it runs.";
  if (!item) return;
  $("#sample img").src = `/media/${item.id}.${editor ? "jpg" : "png"}`;
  if (editor) return editor.show(item.pigs);
  $("audio").src = `/media/${item.id}.wav`;
  $("audio").play().catch(() => {}); // browsers play nothing before the first tap
}

async function load() {
  waiting = await (await ask(`/api/review/${kind}`)).json();
  show();
}

async function answer(body) {
  if (sending || !waiting.length) return; // a second key press is not about the next sample
  sending = true;
  try {
    await ask(`/api/label/${waiting[0].id}`, body);
    waiting.shift();
    show();
  } finally {
    sending = false;
  }
}

async function undo() {
  if (editor?.undo()) return;
  const item = await (await ask("/api/undo", {})).json();
  if (item?.kind !== kind) return load();
  waiting.unshift(item);
  show();
}

function skip() {
  waiting.push(...waiting.splice(0, 1));
  show();
}

const actions = {
  undo, skip, save: () => answer({ pigs: editor.pigs }), remove: () => editor.remove(), add: () => editor.addNext(),
};
for (const button of all("#review button")) {
  const { label } = button.dataset;
  button.addEventListener("click", actions[button.id] ?? (() => (editor ? editor.label(label) : answer({ label }))));
}
document.addEventListener("keydown", (event) => {
  if (event.target.closest("form, a") || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const button = [...all("[data-key]")].find(({ dataset }) => dataset.key === event.key.toLowerCase());
  if (!button) return;
  event.preventDefault();
  button.click();
});
document.addEventListener("saved", load);
load();
