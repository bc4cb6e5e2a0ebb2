// Keeps the page up to date, and sends its buttons' presses. The server draws everything.

const connection = document.getElementById("connection");
const reply = document.getElementById("reply");
let changes, drawing, outdated;

// Changes only what differs, so that focus, scrolling and half-typed text are kept.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  if (old.matches(".transcript") && old.scrollTop < -2) return; // Someone is reading further up.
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
      show("Live");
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
  connection.className = `dot ${state === "Live" ? "ready" : "attention"}`;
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
  reply.firstChild.textContent = text;
}

async function press(form, button) {
  const sent = Object.fromEntries(new FormData(form, button));
  if (button.ariaBusy || (form.dataset.question && !confirm(form.dataset.question))) return;
  button.ariaBusy = "true";
  tell(sent.action === "ask" ? "An agent is reading the work to answer…" : "Working…", "running");
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body: JSON.stringify(sent) });
    tell((await response.text()) || "Refused. Open the link that `foundry web` prints.", response.ok ? "ready" : "attention");
    if (response.ok && form.elements.text?.value === sent.text) form.reset();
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
reply.lastChild.addEventListener("click", () => (reply.hidden = true));
document.addEventListener("visibilitychange", listen);
listen();
