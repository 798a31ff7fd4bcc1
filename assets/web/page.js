"use strict";
// Each picture is fetched in turn: a slow viewer then skips frames, and a stream could end unnoticed.
const PERIOD = 500, NARROW_PERIOD = 1000, RETRY_PERIOD = 2000, STALE_AFTER = 6000, GIVE_UP_AFTER = 30000;
const PHONE = matchMedia("(max-width: 700px) and (orientation: portrait)");
// A proxy may serve the page at /prefix as well as at /prefix/.
const BASE = location.origin + location.pathname.replace(/\/?$/, "/");
const FIRST_VIEW = document.body.dataset.view;

const byId = (id) => document.getElementById(id);
let view = FIRST_VIEW, status = null, fault = "", shownAt = 0, watchedSince = Date.now();
let turn = new AbortController();

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// Only where it differs, so that text can be selected and is not read out again.
function write(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

function si(value, unit) {
  if (value === null) return "–";
  let power = 0;
  for (; value >= 999.5 && power < 5; power++) value /= 1000;
  const decimals = value >= 99.95 || (!power && !unit) ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${["", "k", "M", "G", "T", "P"][power]}${unit}`.trim();
}

function duration(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)} s`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

function alertRow(alert) {
  const row = element("li", ""), words = element("span", alert.text);
  const parties = ["culprit", "victim"].filter((party) => alert[party]).map((party) => `${party} ${alert[party]}`);
  const age = `${alert.calm ? "calm for" : "for"} ${duration(alert.seconds)}`;
  words.append(element("small", [...parties, age].join(" · ")));
  row.append(element("b", alert.kind), words);
  row.dataset.kind = alert.kind;
  row.classList.toggle("calm", alert.calm);
  return row;
}

function showFigures() {
  write(byId("bits_per_second"), si(status.bits_per_second, "bit/s"));
  write(byId("packets_per_second"), si(status.packets_per_second, "pps"));
  write(byId("packets"), si(status.packets, ""));
  write(byId("dropped"), si(status.dropped, ""));
  byId("dropped").classList.toggle("bad", status.dropped > 0);
  const rows = status.alerts.map(alertRow), unlisted = status.open_alerts - rows.length;
  if (!rows.length || unlisted) rows.push(element("li", unlisted ? `and ${unlisted} more` : "No open alerts"));
  if (status.trouble) rows.unshift(element("li", status.trouble));
  if (!getSelection().containsNode(byId("alerts"), true) || getSelection().isCollapsed)
    byId("alerts").replaceChildren(...rows);
}

function whyStale() {
  const late = Date.now() - Math.max(shownAt, watchedSince) > STALE_AFTER;
  const reason = fault || (late ? "Pictures are slow to come." : "");
  if (reason && !shownAt) return `No picture yet\n${reason}`;
  if (reason) return `This picture is ${duration((Date.now() - shownAt) / 1000)} old\n${reason}`;
  return status?.state === "behind" ? "This picture is old\nCounting has fallen behind the link." : "";
}

function showState() {
  const why = whyStale(), state = why ? "stale" : (status?.state ?? "connecting");
  document.body.classList.toggle("stale", Boolean(why));
  byId("stale").hidden = !why;
  write(byId("stale"), why);
  write(byId("state"), state);
  byId("state").dataset.state = state;
  const mark = why ? "(stale) " : status?.open_alerts ? `(${status.open_alerts}) ` : "";
  document.title = `${mark}${status?.title ?? "portglow"} - ${view}`;
}

class Refusal extends Error {}

async function get(path, signal) {
  const response = await fetch(BASE + path, { signal });
  // The token has changed, and the page is now its form.
  if (response.status === 401 && shownAt) location.reload();
  if (!response.ok) throw new Refusal(`The server gives error ${response.status}.`);
  return response;
}

async function refresh(signal) {
  const [png, news] = await Promise.all([
    get(`frame.png?view=${view}${PHONE.matches ? "&shape=narrow" : ""}`, signal).then((answer) => answer.blob()),
    get("status.json", signal).then((answer) => answer.json()),
  ]);
  const old = byId("picture"), picture = Object.assign(new Image(), { id: old.id, alt: `The ${view} view` });
  picture.src = URL.createObjectURL(png);
  await picture.decode();
  old.replaceWith(picture);
  URL.revokeObjectURL(old.src);
  status = news;
  shownAt = Date.now();
  fault = "";
  showFigures();
}

function pause(milliseconds, signal) {
  return new Promise((resolve) => {
    if (signal.aborted) resolve();
    signal.addEventListener("abort", resolve);
    setTimeout(resolve, milliseconds);
  });
}

// A page that nobody can see asks for nothing, so nothing is drawn for it.
async function watch() {
  for (;;) {
    const own = (turn = new AbortController()), started = performance.now();
    const timer = setTimeout(() => own.abort(), GIVE_UP_AFTER);
    try {
      if (!document.hidden) await refresh(own.signal);
    } catch (error) {
      if (!own.signal.aborted) fault = error instanceof Refusal ? error.message : "portglow does not answer.";
    }
    clearTimeout(timer);
    if (!document.hidden) showState();
    const period = fault ? RETRY_PERIOD : PHONE.matches ? NARROW_PERIOD : PERIOD;
    await pause(period - (performance.now() - started), own.signal);
  }
}

function followPage() {
  view = new URLSearchParams(location.search).get("view") ?? FIRST_VIEW;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.textContent === view ? "page" : null;
    if (link.textContent === view) link.scrollIntoView({ block: "nearest", inline: "center" });
  }
  document.body.classList.toggle("narrow", PHONE.matches);
  turn.abort();
}

document.querySelector("nav").addEventListener("click", (event) => {
  if (!event.target.href || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", event.target.href);
  followPage();
});
document.addEventListener("visibilitychange", () => {
  watchedSince = Date.now();
  turn.abort();
});
addEventListener("popstate", followPage);
PHONE.addEventListener("change", followPage);
setInterval(() => document.hidden || showState(), 1000);
followPage();
watch();
