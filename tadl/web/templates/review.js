// The server writes all HTML, with the user's text escaped. This script only moves it into place.
const byId = id => document.getElementById(id);
const list = byId("list");
const cards = () => [...list.querySelectorAll("article:not([hidden])")];
const current = () => list.querySelector("article.current:not([hidden])");
const EXPLAINED_AHEAD = 8;

let posts = Promise.resolve(); // they go one after another, so that an undo meets the verdict before it
let changes = 0; // a ranking that was asked for before the latest change is out of date
let unsent = 0;
let wholeGroup = null;
let isUndoing = false; // a key must then wait, as the text that it is meant for is not yet back
let isRanking = false;
let isExplaining = false;

async function ask(path, body) {
  const headers = {"Content-Type": "application/json", "X-Page-Token": list.dataset.token};
  const options = body ? {method: "POST", body: JSON.stringify(body), keepalive: true} : {};
  const response = await fetch(path, {headers, ...options}).catch(() => {
    throw new Error("tadl review does not answer. Start it again, and reload this page.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

function tell(message, isProblem = false) {
  byId("notice").textContent = message;
  byId("notice").className = isProblem ? "odd" : "soft";
}

function complain(error) {
  tell(`Not done: ${error.message}`, true);
}

function select(card, scroll = true) {
  list.querySelector(".current")?.classList.remove("current");
  card?.classList.add("current");
  card?.querySelector(".nearest")?.setAttribute("open", "");
  if (scroll) card?.scrollIntoView({block: "nearest"});
  explain();
}

// The current text stays current, and its group leads, so that a key never meets a text that has just moved in.
async function rank() {
  if (isRanking) return;
  isRanking = true;
  try {
    for (let seen = -1; seen !== changes;) {
      seen = changes;
      const first = (await posts) ?? current()?.dataset.item;
      const asked = current();
      const answer = await ask(`ranking?first=${first ?? -1}&whole=${first !== undefined && first === wholeGroup}`);
      if (asked !== current()) changes++;
      if (seen === changes) show(answer, first);
    }
  } catch (error) {
    isUndoing = false;
    tell(error.message, true);
  }
  isRanking = false;
}

function show(answer, first) {
  posts = Promise.resolve();
  isUndoing = false;
  list.innerHTML = answer.list;
  byId("progress").innerHTML = answer.progress;
  byId("undo").disabled = !answer.can_undo;
  byId("save").disabled = !answer.can_undo;
  byId("save").classList.toggle("due", answer.unsaved > 0);
  select(list.querySelector(`[data-item="${first}"]`) ?? cards()[0]);
}

// An explanation takes many scorings, so only the texts in sight and the next few get one.
async function explain() {
  if (isExplaining) return;
  isExplaining = true;
  const isInSight = card => card.getBoundingClientRect().bottom > 0 && card.getBoundingClientRect().top < innerHeight;
  const isDue = (card, at) => "plain" in card.dataset && (isInSight(card) || at < EXPLAINED_AHEAD);
  for (let card; (card = [current(), ...cards()].filter(Boolean).find(isDue));) {
    delete card.dataset.plain;
    const answer = await ask(`item/${card.dataset.item}`).catch(() => null);
    if (answer) card.firstElementChild.innerHTML = answer.html;
    if (card === current()) select(card, false);
  }
  isExplaining = false;
}

// `then` may give the item to go to.
function post(path, body, then) {
  changes++;
  unsent++;
  posts = posts.then(() => ask(path, body)).finally(() => unsent--).then(then, complain);
  rank();
}

function mark(element, verdict) {
  if (!element || isUndoing) return;
  const section = element.closest("section");
  const items = element === section ? JSON.parse(section.dataset.items) : [Number(element.dataset.item)];
  const marked = cards().filter(card => element.contains(card));
  const next = cards()[cards().indexOf(marked.at(-1)) + 1];
  section.dataset.items = JSON.stringify(JSON.parse(section.dataset.items).filter(item => !items.includes(item)));
  for (const each of [element, ...marked]) each.hidden = true;
  if (wholeGroup && section.contains(next)) wholeGroup = next.dataset.item;
  select(next ?? cards()[0]);
  const what = items.length === 1 ? "1 text" : `${items.length} texts`;
  post("verdict", {items, verdict}, () => tell(`Marked ${what} as ${verdict === "normal" ? "normal" : "anomalous"}.`));
}

function undo() {
  isUndoing = true;
  post("undo", {}, answer => { tell(answer.notice); return answer.item; });
}

function move(step) {
  select(cards()[cards().indexOf(current()) + step] ?? current());
}

list.addEventListener("click", ({target}) => {
  const place = target.closest("article, section");
  if (target.dataset.verdict) return mark(place, target.dataset.verdict);
  if (place?.matches("article") && place !== current() && !target.closest("summary")) select(place, false);
  if ("whole" in target.dataset) {
    select(place.querySelector("article:not([hidden])"));
    wholeGroup = current().dataset.item;
    changes++;
    rank();
  }
});

addEventListener("keydown", event => {
  const key = event.key.toLowerCase();
  const step = {j: 1, arrowdown: 1, k: -1, arrowup: -1}[key];
  const verdict = {n: "normal", a: "anomaly"}[key];
  const isChord = event.ctrlKey || event.metaKey || event.altKey;
  if (step && !isChord) move(step);
  else if (event.repeat) return; // a key that is held down must not mark what nobody has read
  else if (key === (isChord ? "z" : "u") && !event.shiftKey) undo();
  else if (verdict && !isChord) mark(event.shiftKey ? current()?.closest("section") : current(), verdict);
  else return;
  event.preventDefault();
});

byId("undo").addEventListener("click", undo);
byId("save").addEventListener("click", async () => {
  tell("Saving…");
  await posts; // later verdicts do not wait for it
  await ask("save", {}).then(answer => tell(answer.notice), complain);
  changes++;
  rank();
});
addEventListener("beforeunload", event => { if (unsent) event.preventDefault(); });
addEventListener("scroll", explain);
rank();
