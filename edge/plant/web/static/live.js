// Keeps the part of the page with the ID "live" up to date, and says so when it cannot.
// It also keeps a double tap from sending a form twice.
const PAUSE_MS = 2000;
const PATIENCE_MS = 8000; // a server that hangs never refuses, so waiting must end
const DOUBLE_TAP_MS = 1000;

// Markup, less the forms' tokens, which differ at each request.
const content = (part) => part.innerHTML.replace(/name="csrf_token" value="[^"]*"/g, "");
let shownContent;

const inUse = (part) => part.open || [...part.querySelectorAll("textarea, input")].some((each) => each.value !== each.defaultValue);

// A form in use stays as it was, with what was typed and the tests that its decision is about.
function keepForm(form, place, fresh) {
  const twin = fresh.querySelector(`#${form.id}`);
  const card = form.closest(".card");
  const cards = fresh.querySelector(".cards");
  if (!card) return twin ? twin.replaceWith(form) : fresh.append(form);
  // Its card keeps its place too, even once the list has left it out.
  const freshCard = fresh.querySelector(`#${card.id}`);
  freshCard?.remove();
  twin?.replaceWith(form);
  cards.insertBefore(twin ? freshCard : card, cards.children[place] ?? null);
}

function show(fresh) {
  if (content(fresh) === shownContent) return;
  shownContent = content(fresh);
  const shown = document.getElementById("live");
  const focused = document.activeElement;
  const cards = [...shown.querySelectorAll(".card")];
  const forms = [...shown.querySelectorAll("details[id]")].filter(inUse);
  const anchor = forms.find((form) => form.contains(focused));
  const top = anchor?.getBoundingClientRect().top;
  const plain = (part) => [...part.querySelectorAll("details:not([id])")];
  plain(fresh).forEach((each, at) => (each.open = plain(shown)[at]?.open));
  shown.replaceWith(fresh);
  for (const form of forms) keepForm(form, cards.indexOf(form.closest(".card")), fresh);
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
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

const sentAt = new WeakMap();
document.addEventListener("submit", (event) => {
  if (event.target.method !== "post") return;
  if (event.timeStamp - sentAt.get(event.target) < DOUBLE_TAP_MS) event.preventDefault();
  else sentAt.set(event.target, event.timeStamp);
});
