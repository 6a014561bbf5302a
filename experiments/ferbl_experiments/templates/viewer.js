// Moving through hands and steps: the buttons, the keys, and links to #hand-N.

const { hands, seat: onlySeat, alone } = JSON.parse(part("data").textContent);
const PAUSE_MS = 1100, MOST_SPANS = 8;
let index = 0, step = 0, view = onlySeat, timer = null;

const lastStep = () => hands[index].steps.length - 1;
const atEnd = () => index === hands.length - 1 && step === lastStep();

function showStep(number) {
  step = number;
  const hand = hands[index], steps = hand.steps.slice(0, step + 1);
  const totals = hand.totals?.map((total, seat) => total + (step === lastStep() ? hand.seats[seat].reward : 0));
  drawTable(hand, steps, view, totals);
  drawTotals(hand, totals, "match so far");
  drawLog(hand, steps).forEach((line, at) => (line.onclick = () => act(() => showStep(at))));
  part("slider").value = step;
  const spent = {
    previous: index === 0,
    back: index === 0 && step === 0,
    forward: atEnd(),
    next: index === hands.length - 1,
  };
  // Not `disabled`, which would drop the focus, and the keys with it.
  for (const [name, is] of Object.entries(spent)) part(name).setAttribute("aria-disabled", is);
}

function showHand(number, fromEnd = false) {
  if (!hands[number]) return;
  drawHand(number, fromEnd);
  history.replaceState(null, "", `#hand-${hands[number].number}`);
}

function drawHand(number, fromEnd) {
  index = number;
  const hand = hands[index];
  part("missing").textContent = "";
  part("number").value = hand.number;
  if (view >= hand.seats.length) view = null;
  const views = hand.seats.map((seat, at) => new Option(`Seat ${at}: ${seat.name}`, at));
  part("view").replaceChildren(...(onlySeat === null ? [new Option("All cards open", ""), ...views] : [views[onlySeat]]));
  part("view").value = view ?? "";
  part("hands").value = index;
  part("title").textContent = `Hand ${hand.number}`;
  part("rules").textContent = `${hand.rules} \u00b7 ${hand.title}`;
  part("slider").max = lastStep();
  showStep(fromEnd ? lastStep() : 0);
}

function showView(seat) {
  if (onlySeat !== null) return;
  view = seat < hands[index].seats.length ? seat : null;
  part("view").value = view ?? "";
  showStep(step);
}

const forward = () => (step < lastStep() ? showStep(step + 1) : showHand(index + 1));
const back = () => (step > 0 ? showStep(step - 1) : showHand(index - 1, true));

function setPlaying(playing) {
  clearTimeout(timer);
  const wait = step === lastStep() ? 3 * PAUSE_MS : PAUSE_MS;
  timer = playing ? setTimeout(() => (forward(), setPlaying(!atEnd())), wait) : null;
  part("play").setAttribute("aria-pressed", playing);
  part("play").querySelector("path").setAttribute("d", playing ? "M7 5h2v14H7zM15 5h2v14h-2z" : "M8 5v14l11-7z");
}

function togglePlay() {
  if (timer === null && atEnd()) showStep(0);
  setPlaying(timer === null);
}

// Whatever the reader does by hand stops the playing.
function act(move) {
  setPlaying(false);
  move();
}

// The hands' numbers in short, such as "1 to 20, 31".
function spans() {
  const numbers = hands.map((hand) => hand.number), text = (number) => number.toLocaleString("en");
  const firsts = numbers.filter((each, at) => numbers[at - 1] !== each - 1);
  const lasts = numbers.filter((each, at) => numbers[at + 1] !== each + 1);
  const all = firsts.map((first, at) => text(first) + (lasts[at] > first ? ` to ${text(lasts[at])}` : ""));
  return (all.length > MOST_SPANS ? [...all.slice(0, MOST_SPANS - 2), "\u2026", all.at(-1)] : all).join(", ");
}

function showNumber(text) {
  const found = hands.findIndex((hand) => hand.number === Number(text));
  act(() => showHand(found));
  if (found < 0) part("missing").textContent = `Hand ${text.slice(0, 20)} is not on this page, which has ${hands.length > 1 ? "hands" : "hand"} ${spans()}.`;
}

function follow(hash) {
  if (!hash.startsWith("#hand-")) return;
  showNumber(hash.slice("#hand-".length));
  root.scrollIntoView({ block: alone ? "nearest" : "start" });
  root.focus({ preventScroll: true });
}

const MOVES = {
  previous: () => showHand(index - 1),
  back,
  forward,
  next: () => showHand(index + 1),
};
const KEYS = {
  arrowleft: back,
  arrowright: forward,
  p: MOVES.previous,
  n: MOVES.next,
  home: () => showStep(0),
  end: () => showStep(lastStep()),
  v: () => showView(view === null ? 0 : view + 1),
};

for (const [name, move] of Object.entries(MOVES)) part(name).onclick = () => act(move);
part("play").onclick = togglePlay;
part("slider").oninput = ({ target }) => act(() => showStep(Number(target.value)));
part("hands").onchange = ({ target }) => act(() => showHand(Number(target.value)));
part("number").onchange = ({ target }) => target.value && showNumber(target.value);
part("view").onchange = ({ target }) => showView(target.value === "" ? null : Number(target.value));
part("view").disabled = onlySeat !== null;

// Inside another page, the keys work only while the viewer has the focus.
(alone ? document : root).addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === part("number")) return;
  if (key === " " && !event.target.matches("select")) togglePlay();
  else if (Object.hasOwn(KEYS, key)) act(KEYS[key]);
  else return;
  event.preventDefault();
});
// Firefox would still press the button that has the focus.
root.addEventListener("keyup", (event) => event.key === " " && event.target.matches("button") && event.preventDefault());
addEventListener("hashchange", () => follow(location.hash));
// A second click on the same link changes no hash.
document.addEventListener("click", ({ target }) => {
  const hash = target.closest?.("a[href^='#hand-']")?.hash;
  if (hash === location.hash) follow(hash);
});
addEventListener("load", () => follow(location.hash));

part("hands").append(...hands.map((hand, at) => new Option(`Hand ${hand.number}: ${hand.title}`, at)));
drawHand(0, false);
setPlaying(false);
