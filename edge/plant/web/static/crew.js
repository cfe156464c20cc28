// Keeps the crew's screen up to date, and sends its forms without leaving it. The server holds all state and all words.
const STALE_MS = 3000;
const PATIENCE_MS = 8000; // a server that hangs never refuses, so waiting must end
const UPLOAD_PATIENCE_MS = 300000;
const main = document.querySelector("main");
const flag = (name, isOn) => document.body.classList.toggle(name, isOn);
const field = (name) => main.querySelector(`input[name=${name}]`);
const markupOf = (parent) => new Map([...parent.children].map((part) => [part.id, part.outerHTML]));
let shown = markupOf(main);
let freshAt = Date.now();
let isAsking = false;
let timer;

function show(fresh) {
  const markup = markupOf(fresh);
  for (const part of [...main.children]) if (markup.get(part.id) !== shown.get(part.id)) part.remove();
  [...fresh.children].forEach((part, place) => {
    if (main.children[place]?.id !== part.id) main.insertBefore(part, main.children[place] ?? null);
  });
  const isNews = main.className !== fresh.className || ["problems", "answer"].some((id) => markup.get(id) !== shown.get(id));
  if (isNews) scrollTo(0, 0);
  shown = markup;
  main.className = fresh.className;
  Object.assign(main.dataset, fresh.dataset);
}

async function refresh() {
  if (isAsking) return;
  clearTimeout(timer);
  isAsking = true;
  const askedAt = Date.now();
  try {
    if (!document.hidden) {
      const search = field("q")?.value ? `?${new URLSearchParams({ q: field("q").value })}` : "";
      const response = await fetch(location.origin + location.pathname + search, { signal: AbortSignal.timeout(PATIENCE_MS) });
      show(new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main[data-turn]"));
      freshAt = askedAt;
    }
  } catch {
    freshAt = 0;
  }
  isAsking = false;
  checkAge();
  timer = setTimeout(refresh, main.dataset.pauseMs);
}

function checkAge() {
  flag("stale", Date.now() - freshAt > STALE_MS);
}

// Shows the message for one kind of failure, or none.
function showFailure(kind) {
  for (const message of document.querySelectorAll("[data-failure]")) message.hidden = true;
  const message = (name) => document.querySelector(`[data-failure="${name}"]`);
  if (kind) (message(kind) ?? message("other")).hidden = false;
}

async function send(form, button) {
  const scan = form.elements.scan?.files[0];
  if (scan?.size > form.elements.scan?.dataset.limitBytes) return 413;
  const body = new FormData(form, button);
  body.set("csrf_token", main.dataset.token);
  body.set("turn", main.dataset.turn);
  const address = location.origin + (form.getAttribute("action") ?? location.pathname);
  const signal = AbortSignal.timeout(scan ? UPLOAD_PATIENCE_MS : PATIENCE_MS);
  const response = await fetch(address, { method: "POST", body, redirect: "manual", signal });
  return response.type === "opaqueredirect" ? null : response.status;
}

async function readWithCamera(video) {
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment" } });
  try {
    video.hidden = false;
    await video.play();
    const detector = new BarcodeDetector();
    while (video.isConnected && !video.hidden) {
      const [code] = await detector.detect(video);
      if (code) return takeId(code.rawValue);
      await new Promise((resume) => setTimeout(resume, 150));
    }
  } finally {
    video.hidden = true;
    for (const track of video.srcObject.getTracks()) track.stop();
  }
}

function takeId(specimen) {
  field("specimen").value = specimen;
  scrollTo(0, 0);
  field("length").focus();
}

// The sides are always replaced, so that one block's size never stays under another's ID.
function pick({ specimen, sizeMm }) {
  const sidesMm = sizeMm ? sizeMm.split(" ") : [];
  const unitMm = main.querySelector("[name=unit]:checked").dataset.mm;
  ["length", "width", "height"].forEach((side, place) => {
    field(side).value = sidesMm[place] ? Number((sidesMm[place] / unitMm).toFixed(unitMm < 1000 ? 1 : 3)) : "";
  });
  takeId(specimen);
}

document.addEventListener("input", ({ target }) => {
  if (target.name === "q") refresh();
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (document.body.classList.contains("sending")) return;
  flag("sending", true);
  showFailure(await send(event.target, event.submitter).catch(() => "other"));
  await refresh();
  flag("sending", false);
});

document.addEventListener("click", ({ target }) => {
  const choice = target.closest("[data-specimen]");
  if (choice) pick(choice.dataset);
  if (target.matches(".camera")) {
    const video = main.querySelector("video");
    if (video.hidden) readWithCamera(video).catch(() => showFailure("camera"));
    else video.hidden = true;
  }
});

// A scanner types the ID wherever the cursor is, and ends it with Enter, or with two.
document.addEventListener("keydown", (event) => {
  if (!field("specimen")) return;
  const isInField = event.target.matches("input:not([type=radio], [type=file])");
  if (event.key === "Enter" && isInField && (event.target.name === "specimen" || !event.target.value)) {
    event.preventDefault();
    if (event.target.name === "specimen") field("length").focus();
  } else if (!isInField && /^\S$/.test(event.key) && !event.ctrlKey && !event.metaKey) {
    field("specimen").focus();
    field("specimen").select();
  }
});

// What a phone showed before it was locked is out of date until the server has answered again.
document.addEventListener("visibilitychange", () => {
  freshAt = 0;
  checkAge();
  refresh();
});

flag("has-camera", "BarcodeDetector" in window && "mediaDevices" in navigator);
setInterval(checkAge, 500);
refresh();
