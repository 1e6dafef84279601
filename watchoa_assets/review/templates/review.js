// Shows the decision that the server says is next, and sends one move at a time, for the decision that was shown.
const QUIET_MS = 500; // a key is a move only if no other follows so soon: otherwise someone is typing
const UNSEEN_MS = 400; // nobody has read a decision that appeared so lately

const byId = (id) => document.getElementById(id);
const buttons = [...document.querySelectorAll("footer button")];
const buttonFor = (key) => buttons.find((button) => button.dataset.keys.includes(key.toLowerCase()));
const reason = byId("reason");
let state = JSON.parse(byId("state").textContent);
let busy = false; // from sending a move until its outcome could have been seen
let pressed = null; // the keys that may yet turn out to be the start of a word

// A duplicated tab inherits the storage, and must not inherit the undoing.
if (!sessionStorage.tab || performance.getEntriesByType("navigation")[0].type !== "reload") {
  sessionStorage.tab = crypto.randomUUID();
}

function show() {
  const finished = state.shown === null;
  byId("item").innerHTML = state.html ?? ""; // escaped by the server; the page's policy runs no script from it
  byId("finished").hidden = !finished;
  byId("meanings").hidden = reason.disabled = finished;
  byId("count").textContent = finished ? `${state.total} done` : `${state.done + 1} of ${state.total}`;
  Object.assign(byId("progress"), { max: state.total || 1, value: state.done });
  for (const each of document.querySelectorAll("[data-meaning]")) each.textContent = state.meanings[each.dataset.meaning] ?? "";
}

function setBusy(value) {
  busy = value;
  for (const button of buttons) button.disabled = busy || (state.shown === null && button.dataset.move !== "undo");
}

function say(text, failed = false) {
  Object.assign(byId("message"), { textContent: text, className: failed ? "fail" : "" });
}

async function send(move) {
  const before = state;
  setBusy(true);
  say("Saving…");
  try {
    const body = JSON.stringify({ move, tab: sessionStorage.tab, shown: state.shown, reason: reason.value });
    const response = await fetch(location.href, { method: "POST", body });
    if (!response.headers.get("Content-Type").includes("json")) return say(await response.text(), true);
    state = await response.json();
    say(state.message, state.refused);
    if (state.needs_reason) reason.focus();
    if (state.shown?.[0] !== before.shown?.[0]) reason.value = ""; // it was about that decision
    if (state.html !== before.html) {
      show();
      scrollTo(0, 0);
      await new Promise((resolve) => setTimeout(resolve, UNSEEN_MS));
    }
  } catch {
    say("The server did not answer, so this may not be saved. Start `watchoa review` again.", true);
  } finally {
    setBusy(false);
  }
}

function forgetKeys() {
  const text = pressed?.text ?? "";
  clearTimeout(pressed?.timer);
  pressed?.button.classList.remove("chosen");
  pressed = null;
  return text;
}

// The same key twice is one move, so that it never labels the next decision too.
function press(key, button) {
  const [early, text] = [busy || pressed?.early, forgetKeys() + key];
  const timer = setTimeout(() => {
    forgetKeys();
    if (!early) button.click();
  }, QUIET_MS);
  button.classList.toggle("chosen", !early);
  pressed = { text, button, early, timer };
}

for (const button of buttons) {
  button.addEventListener("click", (event) => {
    button.blur(); // or the space bar, pressed to scroll, would label the next decision
    forgetKeys();
    if (event.detail < 2) send(button.dataset.move);
  });
}

reason.addEventListener("focus", () => (reason.value += forgetKeys()));

document.addEventListener("keydown", (event) => {
  if (event.target === reason) {
    if (["Enter", "Escape"].includes(event.key) && !event.isComposing) reason.blur();
    return;
  }
  if (["Escape", "Backspace"].includes(event.key)) forgetKeys();
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey || event.key.length !== 1) return;
  const button = buttonFor(event.key);
  if (button && (!pressed || pressed.button === button)) return press(event.key, button);
  if (!pressed && event.key === " ") return; // it scrolls
  if (!pressed && event.key.toLowerCase() === "r") event.preventDefault();
  reason.focus();
  forgetKeys(); // the box takes no focus once the sitting is over
});

show();
setBusy(false);
