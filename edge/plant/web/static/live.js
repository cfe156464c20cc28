// Keeps the part of the page with the ID "live" up to date, and says so when it cannot.
const PAUSE_MS = 2000;
const PATIENCE_MS = 8000; // a server that hangs never refuses, so waiting must end

// Markup, less the forms' tokens, which differ at each request.
const content = (part) => part.innerHTML.replace(/name="csrf_token" value="[^"]*"/g, "");
let shownContent;

function show(fresh) {
  if (content(fresh) === shownContent) return;
  shownContent = content(fresh);
  const shown = document.getElementById("live");
  const focused = document.activeElement;
  const opened = [...shown.querySelectorAll("details[open]")];
  shown.replaceWith(fresh);
  // An open form stays as it was, with what was typed and the tests that its decision is about.
  for (const form of opened) document.getElementById(form.id)?.replaceWith(form);
  focused.focus({ preventScroll: true });
}

async function refresh() {
  if (!document.hidden) {
    let answered = true;
    try {
      const address = location.origin + (document.getElementById("live").dataset.source ?? location.pathname + location.search);
      const response = await fetch(address, { cache: "no-store", signal: AbortSignal.timeout(PATIENCE_MS) });
      show(new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live"));
    } catch {
      answered = false;
    }
    document.getElementById("stale").hidden = answered;
  }
  setTimeout(refresh, PAUSE_MS);
}

if (document.getElementById("live")) {
  shownContent = content(document.getElementById("live"));
  setTimeout(refresh, PAUSE_MS);
}
