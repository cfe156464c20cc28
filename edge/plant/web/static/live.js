// Keeps the part of the page with the ID "live" up to date, and says so when it cannot.
async function refresh() {
  if (!document.hidden) {
    try {
      const response = await fetch(location.origin + location.pathname + location.search);
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
      const shown = document.getElementById("live");
      if (fresh.innerHTML !== shown.innerHTML) shown.replaceWith(fresh);
      document.getElementById("stale").hidden = true;
    } catch {
      document.getElementById("stale").hidden = false;
    }
  }
  setTimeout(refresh, 2000);
}
if (document.getElementById("live")) setTimeout(refresh, 2000);
