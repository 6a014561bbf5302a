// The game: showing the server's state step by step, and sending the person's moves.

const game = (() => {
  let state = null, shown = 0, calmAt = 0, busy = false, timer = null;
  let hint = null, review = null, picked = [];

  const isCurrent = () => shown === state.story.steps.length && timer === null;
  const mine = () => state.story.seats[state.seat];
  const parsed = (name) => [name.split(" ")[0], Number(name.split(" ")[1])];

  // The deal's result counts only once it has been shown.
  const scores = () => state.scores.map((score, seat) => score - (shown === state.story.steps.length ? 0 : state.story.seats[seat].reward));

  function receive(next, animate) {
    const sameDeal = state?.table === next.table && state.story.number === next.story.number;
    [state, hint, picked] = [next, null, []];
    if (!sameDeal) review = null;
    shown = !animate ? state.story.steps.length : sameDeal ? shown : 0;
    if (state.over) loadReview(state.turn);
    advance();
  }

  function advance() {
    clearTimeout(timer);
    shown = Math.min(shown + 1, state.story.steps.length);
    const wait = shown < state.story.steps.length ? settings.pause : calmAt - performance.now();
    timer = wait > 0 ? setTimeout(advance, wait) : null;
    redraw();
  }

  async function send(name, fields) {
    try {
      receive(await request(name, { turn: state.turn, ...fields }, "POST"), true);
      alertWith("");
    } catch (error) {
      if (!error.state) throw error;
      complain(error);
    }
  }

  // The refusal of a stale request comes with the game as it stands.
  function complain(error) {
    if (error.state) receive(error.state, false);
    alertWith(error.state ? say.stale : error.message);
  }

  const sending = (name, fields) => async (event) => {
    if (busy) return;
    // The next buttons wait, so that the second click of a double click cannot land on one.
    calmAt = event.detail ? performance.now() + DOUBLE_CLICK_MS : 0;
    busy = root.classList.toggle("fv-busy", true);
    await send(name, fields).catch((error) => alertWith(error.message));
    busy = root.classList.toggle("fv-busy", false);
  };

  async function loadHint() {
    const { turn } = state;
    if (hint) return;
    hint = { waiting: true };
    redraw();
    const found = await request("hint", { turn }).catch((error) => (turn === state.turn && complain(error), null));
    if (turn !== state.turn) return;
    hint = found;
    redraw();
  }

  async function loadReview(turn) {
    const found = await request("review", {}).catch((error) => alertWith(error.message));
    if (turn !== state.turn || !found) return;
    review = found;
    if (isCurrent()) redraw();
  }

  function moveButton({ action, name }) {
    const [kind, size] = parsed(name), advice = hint?.moves?.[action];
    const crowded = size && kind !== "call" && state.moves.length > 6;
    const [label, call] = crowded ? [`+${size}`, ""] : say.button(kind, size);
    const note = advice ? `${percent(advice.chance)} ${signed(advice.value)}` : call;
    const node = button(`choice ${kind} ${crowded ? "small" : ""}`, sending("move", { action }), make("b", "", label), make("small", "", note));
    node.dataset.action = action;
    if (crowded) node.setAttribute("aria-label", say.button(kind, size)[0]);
    return node;
  }

  function pick(card) {
    picked = picked.includes(card) ? picked.filter((each) => each !== card) : [...picked, card].slice(-2);
    redraw();
  }

  function cardPicker() {
    const cards = mine().cards.map((card) => {
      const node = button("pick", () => pick(card), drawCard(card));
      node.setAttribute("aria-pressed", picked.includes(card));
      return node;
    });
    const move = picked.length === 2 && state.moves.find(({ name }) => picked.every((card) => name.includes(card)));
    const confirm = button("choice bet", move ? sending("move", { action: move.action }) : null, make("b", "", say.turnUp));
    confirm.setAttribute("aria-disabled", !move);
    return [...cards, confirm];
  }

  function controls() {
    if (!isCurrent() || state.halted) return [];
    if (state.over) {
      const cost = review && say.cost(fixed(review.moves.reduce((sum, move) => sum + move.cost, 0), 2), fixed(review.total, 2));
      const link = Object.assign(make("a", "cost", cost ?? say.thinking), { href: "#review" });
      const next = button("choice bet deal", sending("deal", {}), make("b", "", say.nextDeal));
      return [state.finished ? make("span", "cost", say.finished) : next, link];
    }
    const moves = state.phase === "face_up" ? cardPicker() : state.moves.map(moveButton);
    return [...moves, button("hint", loadHint, say.hint)];
  }

  function prompt() {
    if (hint?.waiting) return say.thinking;
    if (hint && state.phase === "face_up") {
      const [best] = [...state.moves].sort((a, b) => hint.moves[b.action].chance - hint.moves[a.action].chance);
      return say.hintedCards(state.adviser, best.name.split(" ").slice(2).map(say.card).join(" + "));
    }
    if (hint) return say.hinted(state.adviser, percent(hint.win), widest(Object.values(hint.moves).map(({ margin }) => margin))) + (hint.rare ? say.rare : "");
    if (state.phase === "face_up") return say.prompts.faceUp;
    const kinds = state.moves.map(({ name }) => parsed(name)[0]);
    if (kinds.includes("call")) return say.prompts.call(state.to_call, kinds.includes("raise"));
    return say.prompts[["viso", "check", "close", "bet"].find((kind) => kinds.includes(kind))];
  }

  function drawStatus(steps) {
    const whole = mine().cards.length === 4 && steps.some((step) => step.kind === "draw");
    const name = state.hand[whole ? 4 : 2], isLatest = whole || mine().cards.length === 2;
    const strength = isLatest && !state.over ? ` \u00b7 ${(whole ? say.beats : say.mayBeat)(percent(state.strength))}` : "";
    part("held").replaceChildren(make("b", "", say.hand(name)), strength);
    part("score").textContent = `${say.score} ${visos(scores()[state.seat])}`;
    const kinds = [...new Set(state.ranking.map(({ best }) => kindOf(best)))];
    part("ladder").replaceChildren(...kinds.map((kind) => make("span", whole && kind === kindOf(name) ? "own" : "", say.kinds[kind])));
  }

  function drawReview() {
    part("review").id = "review";
    if (!review || !isCurrent()) return part("review").replaceChildren();
    const rows = review.moves.map(({ move, best, cost, margin }) => row("td", [
      [say.move(move), make("small", "", move === best ? say.bestMove : say.better(say.move(best)))],
      `${fixed(cost, 2)}${margin ? ` \u00b1 ${fixed(margin, 2)}` : ""}`,
    ]));
    part("review").replaceChildren(
      make("div", "round", say.review),
      make("p", "note", rows.length ? say.reviewNote(state.adviser) : say.noMoves),
      make("table", "figures", ...rows, row("th", [say.inAll, fixed(review.total, 2)])),
    );
  }

  function redraw() {
    if (!state) return;
    const { story } = state, steps = story.steps.slice(0, shown), waiting = isCurrent() && state.moves.length > 0;
    drawTable(story, steps, state.seat, scores());
    if (waiting || state.halted) part("caption").replaceChildren(state.halted ? say.halted : prompt());
    if (waiting) markActing(state.seat);
    for (const face of waiting && state.phase === "face_up" ? root.querySelectorAll(`[data-seat="${state.seat}"] .fv-card`) : []) {
      face.onclick = () => pick(face.dataset.card);
      face.classList.toggle("fv-up", picked.includes(face.dataset.card));
    }
    part("title").textContent = say.dealNumber(story.number);
    part("rules").textContent = [state.rules.name, story.title && say.ofMatch(story.title)].filter(Boolean).join(" \u00b7 ");
    drawTotals(story, scores(), say.score);
    drawLog(story, steps);
    drawStatus(steps);
    drawReview();
    keepingFocus(part("moves"), controls());
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || root.querySelector("dialog[open]")) return;
    if (event.repeat) return event.key === "Tab" || event.key.startsWith("Arrow") || event.preventDefault();
    const named = { h: ".fv-hint", n: ".fv-deal" }[event.key.toLowerCase()];
    // By its place, since a Czech keyboard has letters in the row of digits.
    const digit = event.code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1];
    (named ? root.querySelector(named) : part("moves").querySelectorAll("button")[digit - 1])?.click();
  }

  return {
    redraw,
    current: () => state,
    setup: () => state && showSetup(state.rules, state.opponents, (rules, opponents) => send("table", { rules, opponents })),
    async start() {
      addEventListener("keydown", onKey);
      receive(await request("state", {}), false);
    },
  };
})();
