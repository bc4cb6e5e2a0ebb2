// Keeps the page up to date, and sends its buttons' presses. The server draws everything.

const connection = document.getElementById("connection");
const reply = document.getElementById("reply");
let changes, drawing, outdated;

const draftKey = (form) => `draft ${form.getAttribute("action")} ${form.id}`;

// What is typed and not sent outlives a move to another page.
function restoreDrafts() {
  for (const field of document.querySelectorAll("textarea")) {
    if (!field.value) field.value = sessionStorage.getItem(draftKey(field.form)) ?? "";
  }
}

// A transcript that is scrolled up stays as it is, or its lines would move under the reader.
function transcriptBeingRead() {
  const transcript = document.querySelector(".transcript");
  return transcript?.scrollTop < -2 ? transcript : null;
}

// Changes only what differs, so that focus, scrolling and half-typed text are kept.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  if (old === transcriptBeingRead()) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, index) => (olds[index] ? morph(olds[index], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

async function redraw() {
  outdated = true;
  if (drawing) return;
  drawing = true;
  while (outdated) {
    outdated = false;
    const began = performance.now();
    try {
      const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
      const focused = document.activeElement.closest("main a")?.getAttribute("href");
      morph(document.querySelector("main"), page.querySelector("main"));
      if (focused && document.activeElement.getAttribute("href") !== focused) {
        document.querySelector(`main a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
      }
      document.title = page.title;
      restoreDrafts();
      show(transcriptBeingRead() ? "Paused" : "Live");
      document.querySelector("#paused")?.toggleAttribute("hidden", !transcriptBeingRead());
    } catch {
      show("Reconnecting");
    }
    // The server may be the daemon, which a costly page must not keep busy.
    await new Promise((done) => setTimeout(done, Math.min(2 * (performance.now() - began), 2000)));
  }
  drawing = false;
}

function show(state) {
  if (connection.textContent !== state) connection.textContent = state;
  connection.className = `dot ${{ Live: "ready", Paused: "reviewing" }[state] ?? "attention"}`;
}

// A browser allows six connections to one server, so tabs that are out of sight give theirs up.
function listen() {
  changes?.close();
  if (document.hidden) return;
  changes = new EventSource(document.body.dataset.changes);
  changes.onmessage = redraw;
  changes.onerror = () => show(changes.readyState === EventSource.CLOSED ? "Link expired" : "Reconnecting");
}

function tell(text, tone) {
  reply.hidden = false;
  reply.className = tone;
  const parts = text.split(/`([^`\n]+)`/);
  const code = (part) => Object.assign(document.createElement("code"), { textContent: part });
  reply.firstChild.replaceChildren(...parts.map((part, index) => (index % 2 ? code(part) : part)));
}

function done(form, sent, text) {
  tell(text || "Done.", "ready");
  if (sent.text && form.elements.text.value === sent.text) {
    sessionStorage.removeItem(draftKey(form));
    form.reset();
  }
  if (form.dataset.then) return location.assign(form.dataset.then);
  // The press may have started a run, which the page now follows instead of the one that was chosen.
  if (new URLSearchParams(location.search).has("run")) history.replaceState(null, "", location.pathname);
  redraw();
}

async function press(form, button) {
  const sent = Object.fromEntries(new FormData(form, button));
  if (button.ariaBusy || (form.dataset.question && !confirm(form.dataset.question))) return;
  button.ariaBusy = "true";
  tell("Working…", "running");
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body: JSON.stringify(sent) });
    const text = await response.text();
    if (response.ok) done(form, sent, text);
    else tell(text || "This link has expired. Run foundry web, and open the one that it prints.", "attention");
  } catch {
    tell("The dashboard's server did not answer. See the timeline before you try again.", "attention");
  }
  button.ariaBusy = null;
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.submitter) press(event.target, event.submitter);
});
document.addEventListener("input", ({ target }) => {
  if (target.matches("textarea")) sessionStorage.setItem(draftKey(target.form), target.value);
  if (!target.form?.matches(".filters")) return;
  const filters = [...new FormData(target.form)].filter(([, value]) => value);
  history.replaceState(null, "", `?${new URLSearchParams(filters)}`);
  redraw();
});
document.addEventListener("keydown", (event) => {
  const field = document.querySelector("[type=search], textarea");
  if (event.key === "Escape") reply.hidden = true;
  if (event.key === "/" && field && event.target !== field) {
    event.preventDefault();
    field.focus();
  }
});
document.addEventListener("scrollend", ({ target }) => target.matches?.(".transcript") && redraw(), true);
document.addEventListener("click", ({ target }) => {
  if (target.matches("#paused button")) document.querySelector(".transcript").scrollTo(0, 0);
});
reply.lastChild.addEventListener("click", () => (reply.hidden = true));
document.addEventListener("visibilitychange", listen);
listen();
restoreDrafts();

// A plan's graph opens on the task that holds the rest up.
const first = document.querySelector(".graph .first rect")?.getBBox();
const graph = document.querySelector(".graph");
if (first) graph.scrollTo(first.x + (first.width - graph.clientWidth) / 2, first.y + (first.height - graph.clientHeight) / 2);
