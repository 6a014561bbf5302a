// Drawing: cards, seats and the pot. All text goes in as text, never as markup.

const part = (name) => root.querySelector(`.fv-${name}`);

const SUITS = { h: "hearts", b: "bells", l: "leaves", a: "acorns" };
const RANKS = { A: "ace", K: "king", O: "over", U: "under", T: "ten", 9: "nine", 8: "eight", 7: "seven" };

// The table's own words. A page in another language replaces them.
let say = {
  card: (card) => (card ? `${RANKS[card[0]]} of ${SUITS[card[1]]}` : "hidden card"),
  name: (name) => name,
  number: (text) => text,
  hand: (name) => name,
  step: (step) => step.text,
  round: (round) => round,
  pot: (amount) => `pot ${amount}`,
  carried: (amount) => `${amount} carried over`,
  seat: (number) => `seat ${number}`,
  total: (amount) => `match ${amount}`,
  dealer: ["D", "The dealer, who is last"],
  paid: "Paid so far, in visos",
  result: "Result, in visos",
};

const INKS = { h: "#c62828", b: "#b97a00", l: "#2e7d32", a: "#6d4220" };

// Where a card's suit signs lie, as x, y and scale. An over wears its sign high, an under low.
const columns = (rows) => rows.flatMap((y) => [[17, y, 0.7], [43, y, 0.7]]);
const SIGNS = {
  A: [[30, 53, 1.85]],
  K: [[46, 14, 0.95]],
  O: [[43, 17, 1.2]],
  U: [[31, 81.5, 1.1]],
  T: [...columns([39, 54, 69, 84]), [30, 46.5, 0.7], [30, 76.5, 0.7]],
  9: [...columns([39, 54, 69, 84]), [30, 61.5, 0.7]],
  8: columns([39, 54, 69, 84]),
  7: [...columns([42, 62, 82]), [30, 52, 0.7]],
};
const NUMERALS = { T: "X", 9: "IX", 8: "VIII", 7: "VII" };

// By the number of seats: the left half's places, clockwise from the bottom, in percent of a wide
// table and then of a small one, whose seats lie in three rows. The right half mirrors them.
const PLACES = {
  2: [[50, 80, 50, 82], [50, 20, 50, 17]],
  3: [[50, 80, 50, 82], [22, 26, 24, 20]],
  4: [[50, 80, 50, 82], [17, 50, 17, 49.5], [50, 20, 50, 17]],
  5: [[50, 82, 50, 82], [16, 58, 17, 54], [31, 19, 29, 17]],
  6: [[50, 82, 50, 82], [16, 69, 17, 67], [16, 31, 17, 32], [50, 19, 50, 17]],
  7: [[50, 84, 50, 82], [21, 78, 17, 82], [14, 44, 17, 49], [35, 17, 31, 16]],
  8: [[50, 84, 50, 82], [22, 82, 17, 82], [14, 50, 17, 49], [22, 18, 17, 16], [50, 17, 50, 16]],
};

function make(tag, classes, ...children) {
  const node = document.createElement(tag);
  node.className = classes.split(" ").filter(Boolean).map((name) => `fv-${name}`).join(" ");
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function sign(suit, [x, y, scale]) {
  return shape("use", { href: `#fv-suit-${suit}`, transform: `translate(${x} ${y}) scale(${scale})` });
}

// A card's face, or its back for null.
function drawCard(card) {
  const svg = shape("svg", { viewBox: "0 0 60 96", class: "fv-card", role: "img" });
  svg.setAttribute("aria-label", say.card(card));
  svg.append(shape("use", { href: card ? "#fv-blank" : "#fv-back" }));
  if (!card) return svg;
  const [rank, suit] = card;
  svg.dataset.card = card;
  svg.style.color = INKS[suit];
  svg.append(
    rank in NUMERALS
      ? shape("text", { x: 33, y: 15, class: "fv-numeral" }, NUMERALS[rank])
      : shape("use", { href: `#fv-figure-${rank}` }),
    ...SIGNS[rank].map((place) => sign(suit, place)),
    shape("text", { x: rank === "T" ? 12 : 11, y: 17, class: "fv-index" }, rank === "T" ? "10" : rank),
    sign(suit, [11, 25, 0.55]),
  );
  return svg;
}

// A step's words, with a suit's sign in the place of its letter.
function words(step, hand) {
  const text = say.step(step, hand);
  if (step.kind !== "turn up") return [text];
  const cards = step.text.split(" ").slice(-2).map(([rank, suit]) => {
    const icon = shape("svg", { viewBox: "-10 -10 20 20", role: "img", "aria-label": SUITS[suit] });
    icon.append(sign(suit, [0, 0, 1]));
    return make("span", "inline", rank === "T" ? "10" : rank, icon);
  });
  return [withoutCards(text), ...cards];
}

const withoutCards = (text) => text.replace(/ \w\w \w\w$/, "");

function visos(amount) {
  return (amount > 0 ? "+" : amount < 0 ? "\u2212" : "") + say.number(`${Number(Math.abs(amount).toFixed(2))}`);
}

// A seat's cards as the view knows them, with null for a hidden one.
function cardsInSight(seat, { open, drawn, turned, over }) {
  const held = drawn ? seat.held : 2;
  if (open) return seat.cards.slice(0, held);
  if (over && seat.shown.length) return seat.shown;
  const known = turned ? seat.face_up : [];
  return [...known, ...Array(held - known.length).fill(null)];
}

// `steps` are those so far, and `view` is a seat's number, or null for all cards open.
function drawSeat(hand, number, steps, view, total) {
  const seat = hand.seats[number], now = steps.at(-1), count = hand.seats.length;
  const own = steps.filter((step) => step.seat === number);
  const did = (kind) => own.some((step) => step.kind === kind);
  const over = now.kind === "result", open = view === null || view === number;
  const drawn = steps.some((step) => step.kind === "draw"), turned = did("turn up");
  const cards = cardsInSight(seat, { open, drawn, turned, over });
  const crossed = did("pass"), faces = crossed && !cards.some(Boolean) ? [null, null] : cards;

  const fan = make("div", crossed ? "cards crossed" : "cards");
  for (const [place, card] of faces.entries()) {
    const face = drawCard(card);
    face.style.setProperty("--turn", place - (faces.length - 1) / 2);
    face.style.setProperty("--arm", place < faces.length / 2 ? -1 : 1);
    face.classList.toggle("fv-up", turned && seat.face_up.includes(card));
    face.classList.toggle("fv-new", now.kind === "deal" || (now.kind === "draw" && place > 1 && !did("pass")));
    fan.append(face);
  }

  const paid = own.reduce((sum, step) => sum + step.paid, hand.ante);
  const value = cards.filter(Boolean).length === 4 ? say.hand(seat.value) : "";
  const name = make("span", "name", say.name(seat.short_name));
  name.title = `${say.name(seat.name)}, ${say.seat(number)}`;
  const dealer = (number + 1) % count === hand.first_seat ? [make("span", "dealer", say.dealer[0])] : [];
  for (const badge of dealer) badge.title = say.dealer[1];
  const stake = over
    ? make("span", `reward ${seat.reward > 0 ? "won" : seat.reward < 0 ? "lost" : ""}`, visos(seat.reward))
    : make("span", "paid", String(paid));
  stake.title = over ? say.result : say.paid;
  const note = value || (total === undefined ? say.seat(number) : say.total(visos(total)));
  const plate = make("div", "plate", make("div", "who", ...dealer, name, stake), make("div", "value", note));
  const node = make("div", "seat", fan, plate);
  const last = own.at(-1);
  if (last && !over && (last.round === now.round || last.kind === "pass")) {
    node.append(make("div", `move ${last.kind.replace(" ", "-")}`, withoutCards(say.step(last, hand))));
  }
  node.dataset.seat = number;
  node.classList.toggle("fv-out", did("pass"));
  node.classList.toggle("fv-acting", now.seat === number);
  node.classList.toggle("fv-winner", over && hand.winners.includes(number));

  const place = (number - (view ?? 0) + count) % count, mirrored = place > count / 2;
  const spot = PLACES[count][mirrored ? count - place : place];
  ["--x", "--y", "--narrow-x", "--narrow-y"].forEach((axis, index) => {
    node.style.setProperty(axis, `${mirrored && index % 2 === 0 ? 100 - spot[index] : spot[index]}%`);
  });
  return node;
}

function drawChips(pot) {
  const stacks = [];
  for (let left = Math.min(pot, 28); left > 0; left -= 7) {
    const chips = Array.from({ length: Math.min(left, 7) }, () => make("span", "chip"));
    stacks.push(make("span", "stack", ...chips));
  }
  return stacks;
}

// `totals` go by seat, and are null where there are none.
function drawTable(hand, steps, view, totals) {
  const now = steps.at(-1);
  // Drawing the same step again must not deal its cards again.
  const moment = `${hand.number} ${steps.length} ${hand.rules}`;
  part("table").classList.toggle("fv-still", part("table").dataset.moment === moment);
  part("table").dataset.moment = moment;
  part("table").dataset.seats = hand.seats.length;
  part("seats").replaceChildren(...hand.seats.map((_, number) => drawSeat(hand, number, steps, view, totals?.[number])));
  part("chips").replaceChildren(...drawChips(now.pot));
  part("pot").textContent = say.pot(now.pot);
  part("carried").textContent = hand.carried ? say.carried(hand.carried) : "";
  const who = now.seat === null ? [] : [nameOf(hand, now.seat), ": "];
  part("caption").replaceChildren(make("span", "", ...who, ...words(now, hand)));
  part("caption").classList.toggle("fv-final", now.kind === "result");
}

const nameOf = (hand, seat) => make("span", "name", say.name(hand.seats[seat].name));

function markActing(seat) {
  for (const node of part("seats").children) node.classList.toggle("fv-acting", Number(node.dataset.seat) === seat);
}

function drawTotals(hand, totals, title) {
  const lines = (totals ?? []).map((total, seat) => make("div", "total", nameOf(hand, seat), make("b", "", visos(total))));
  part("totals").replaceChildren(...(totals ? [make("div", "round", title), ...lines] : []));
}

// Only `steps` go into the log, so that it gives nothing away. It returns their lines.
function drawLog(hand, steps) {
  const log = part("log"), lines = steps.map((step, at) => make("div", at === steps.length - 1 ? "line now" : "line",
    ...(step.seat === null ? [] : [nameOf(hand, step.seat)]), make("span", "what", ...words(step, hand))));
  log.replaceChildren(...steps.flatMap(({ round }, at) =>
    (round === steps[at - 1]?.round ? [lines[at]] : [make("div", "round", say.round(round)), lines[at]])));
  log.scrollTop = log.scrollHeight;
  return lines;
}
