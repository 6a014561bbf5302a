// The explorer: a spot's address, the way through the betting, and each agent's strategy there.

const explorer = (() => {
  const RANK_ORDER = "AKOUT987";
  const SETS = { aces: "A", kings: "K", overs: "O", unders: "U", tens: "10", nines: "9", eights: "8", sevens: "7" };
  const RARE = 0.001;
  // By agent. The leaks are kept from spot to spot.
  let spot = null, studies = new Map(), picked = [], working = false, visit = 0;
  const leaks = new Map();

  const address = () => new URLSearchParams(location.search);
  const agents = () => address().getAll("agent").slice(0, 2);
  const line = () => spot.path.map(({ name }) => name);

  function addressWith(changes, fields = address()) {
    for (const [name, value] of Object.entries(changes)) {
      fields.delete(name);
      for (const each of [value].flat().filter(Boolean)) fields.append(name, each);
    }
    return `/explore?${fields}`;
  }

  function go(url) {
    history.pushState(null, "", url);
    load().catch((error) => alertWith(error.message));
  }

  function link(classes, changes, ...children) {
    const node = Object.assign(make("a", classes, ...children), { href: addressWith(changes) });
    node.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      go(node.href);
      scrollTo(0, 0);
    };
    return node;
  }

  function question(more) {
    const fields = address();
    fields.delete("hand");
    return { ...Object.fromEntries(fields), ...more };
  }

  async function load() {
    const own = ++visit, found = await request("betting", question());
    if (own !== visit) return;
    if (!agents().length) history.replaceState(null, "", addressWith({ agent: found.adviser }));
    [spot, picked] = [found, []];
    studies = new Map(agents().map((agent) => [agent, { precise: {} }]));
    alertWith("");
    redraw();
    work();
  }

  // The most urgent thing that the page still lacks, as a function that fetches it.
  function nextQuestion() {
    const hand = address().get("hand"), open = [...studies].filter(([, study]) => !study.error);
    const wants = [
      [(study) => !study.strategy, "strategy", {}, (study, reply) => (study.strategy = reply)],
      [(study) => hand && !study.precise[hand], "values", { hand }, (study, reply) => (study.precise[hand] = reply[hand] ?? [])],
      [(study) => !study.values, "values", {}, (study, reply) => (study.values = reply)],
    ];
    for (const [lacks, name, more, keep] of wants) {
      const [agent, study] = open.find(([, each]) => lacks(each)) ?? [];
      if (study) return () => request(name, question({ agent, ...more })).then((reply) => keep(study, reply), (error) => (study.error = error.message));
    }
    return null;
  }

  // One question at a time, so that clicking on through the betting leaves none waiting.
  async function work() {
    if (working) return;
    working = true;
    for (let ask; (ask = nextQuestion()); redraw()) await ask();
    working = false;
  }

  function colour(name) {
    const [kind, size] = name.split(" "), most = spot.rules.options.max_raise;
    if (kind !== "bet" && kind !== "raise") return kind === "pass" ? "#3d6a96" : "#2c7a52";
    return `hsl(${28 - (34 * (size - 1)) / Math.max(most - 1, 1)} 72% ${40 - (6 * (size - 1)) / Math.max(most - 1, 1)}%)`;
  }

  function swatch(name) {
    const node = make("i", "swatch");
    node.style.background = colour(name);
    return node;
  }

  function drawSteering() {
    const steps = spot.path.map(({ seat, name }, at) =>
      link("", { moves: line().slice(0, at + 1).join(",") }, make("small", "", `${seat}: `), say.move(name)));
    keepingFocus(part("path"), [link("", { moves: "" }, say.start), ...steps]);
    part("path").scrollLeft = part("path").scrollWidth;
    const deal = Number(address().get("deal"));
    part("situation").textContent = `${spot.rules.name}. ${say.toAct(spot.seat, spot.pot, spot.to_call)}`
      + spot.forced.map(say.forced).join("")
      + (deal ? say.inDeal(deal + 1, address().get("carried") ?? 0) : "")
      + (spot.phase === "face_up" ? ` ${say.pickCards}` : "");
    part("steering").classList.toggle("fv-picking", spot.phase === "face_up");
    keepingFocus(part("options"), spot.phase === "face_up" ? spot.unshown.map(cardButton) : spot.moves.map(moveLink));
  }

  function moveLink({ name, ends }, at) {
    const shares = [...studies.values()].map(({ strategy }) => (strategy ? percent(strategy.overall[at]) : "\u2026"));
    const content = [make("b", "", say.move(name)), make("small", "", [...shares, ...(ends ? [say.endsDeal] : [])].join(" \u00b7 "))];
    const node = ends ? make("span", "option last", ...content) : link("option", { moves: [...line(), name].join(",") }, ...content);
    node.style.background = colour(name);
    return node;
  }

  function cardButton(card) {
    const node = button("pick", () => {
      picked = picked.includes(card) ? [] : [...picked, card];
      if (picked.length < 2) redraw();
      else go(addressWith({ moves: [...line(), `turn up ${picked.join(" ")}`].join(",") }));
    }, drawCard(card));
    node.setAttribute("aria-pressed", picked.includes(card));
    return node;
  }

  // Two cards lie in a square of ranks. Four lie in rows by kind, from the best hand down.
  function grid({ cards, hands }, drawCell) {
    if (cards === 2) {
      return [make("div", "grid", ...hands.map((hand) => {
        const [high, low] = [...hand.hand.slice(0, 2)].map((rank) => RANK_ORDER.indexOf(rank) + 1), suited = hand.hand.length > 2;
        const cell = drawCell(hand, hand.hand.slice(0, 2));
        cell.style.gridArea = suited ? `${high} / ${low}` : `${low} / ${high}`;
        return cell;
      }))];
    }
    const best = [...hands].reverse(), label = (name) => name.match(/\d+/)?.[0] ?? SETS[name.split(" ")[1]];
    return [...new Set(best.map(({ hand }) => kindOf(hand)))].flatMap((kind) => [
      make("div", "kind", say.kinds[kind]),
      make("div", "grid", ...best.filter(({ hand }) => kindOf(hand) === kind).map((hand) => drawCell(hand, label(hand.hand)))),
    ]);
  }

  function fill(height, background) {
    const node = make("i", "fill");
    Object.assign(node.style, { height: `${100 * height}%`, background });
    return node;
  }

  function strategyCell(study, hand, label) {
    const { moves, hands } = study.strategy, values = study.precise[hand.hand] ?? study.values?.[hand.hand];
    let edge = 0;
    const bands = hand.probabilities.map((chance, at) => `${colour(moves[at])} ${100 * edge}% ${100 * (edge += chance)}%`);
    const worth = values?.length && hand.reach >= RARE ? signed(values.reduce((sum, { value }, at) => sum + value * hand.probabilities[at], 0), 1) : "";
    const most = Math.max(...hands.map(({ reach }) => reach)), height = most ? hand.reach / most : 1;
    const node = button("cell", () => {
      history.replaceState(null, "", addressWith({ hand: hand.hand }));
      redraw();
      work();
    }, fill(height, bands.length ? `linear-gradient(to right, ${bands})` : "#566168"), make("b", "", label), make("small", "", worth));
    node.dataset.hand = node.dataset.key = hand.hand;
    node.setAttribute("aria-label", say.hand(hand.hand));
    node.setAttribute("aria-pressed", hand.hand === address().get("hand"));
    return node;
  }

  function roughness({ values }) {
    const margins = Object.values(values ?? {}).flat().map(({ margin }) => margin);
    return margins.length ? say.rough(widest(margins)) : "";
  }

  function detail(study) {
    const { moves, hands, overall, reach } = study.strategy, hand = hands.find((each) => each.hand === address().get("hand"));
    const values = hand && (study.precise[hand.hand] ?? study.values?.[hand.hand]);
    const worth = (at) => (!hand ? "" : values?.[at] ? `${signed(values[at].value)} \u00b1 ${fixed(values[at].margin, 2)}` : "\u2026");
    const rows = moves.map((name, at) => row("td", [[swatch(name), say.move(name)], `${fixed(100 * (hand?.probabilities ?? overall)[at], 1)}%`, worth(at)]));
    return make("div", "detail",
      make("p", "", make("b", "", hand ? say.hand(hand.hand) : say.allHands), ` \u00b7 ${say.getsHere(percent(hand?.reach ?? reach))}`),
      make("table", "figures", ...(rows.length ? [row("th", hand ? say.columns : [...say.columns.slice(0, 2), ""])] : []), ...rows));
  }

  function range(rival) {
    const cell = (hand, label) => {
      const node = make("div", "cell", fill(hand.reach, "#7d6a2c"), make("b", "", label), make("small", "", Math.round(100 * hand.reach)));
      node.title = say.hand(hand.hand);
      return node;
    };
    return make("section", "range", make("h3", "", say.rangeOf(rival.seat, percent(rival.reach))),
      ...(rival.reach > 1 - RARE ? [] : [make("p", "note", say.rangeNote), ...grid(rival, cell)]));
  }

  function leakList(agent) {
    const key = JSON.stringify([agent, spot.rules.name]), found = leaks.get(key), heading = make("h3", "", say.leaks);
    async function find() {
      leaks.set(key, { note: true });
      redraw();
      leaks.set(key, await request("leaks", { ...spot.rules.fields, agent }).catch((error) => ({ error: error.message })));
      redraw();
    }
    if (!found) return [heading, button("find", find, say.findLeaks)];
    if (!found.leaks) return [heading, make("p", "note", found.error ?? say.findingLeaks)];
    const [low, high] = found.bounds.map((bound) => (bound === null ? null : fixed(bound, 4)));
    const items = found.leaks.map(({ seat, hands, plays, better, cost, moves, deal, carried }) =>
      link("leak", { moves: moves.join(","), deal, carried, hand: "" },
        make("span", "", say.leak(seat, say.hand(hands), say.move(plays), say.move(better)), make("small", "", moves.map(say.move).join(", "))),
        make("b", "", say.number(cost.toPrecision(2)))));
    return [heading, make("p", "note", `${say.nashConv(low, high, found.exact)} ${items.length ? "" : say.noLeaks}`), ...items];
  }

  function panel(place) {
    const agent = agents()[place], study = studies.get(agent), names = settings.agents.map((name) => [name, name]);
    const chooser = select(place ? say.compare : say.agent, place ? [["", say.compare], ...names] : names, agent ?? "");
    chooser.dataset.key = "agent";
    chooser.onchange = () => go(addressWith({ agent: Object.assign(agents(), { [place]: chooser.value }) }));
    if (!study) return make("section", "panel", chooser);
    if (study.error || !study.strategy) return make("section", "panel", chooser, make("p", study.error ? "problem" : "note", study.error ?? say.thinking));
    const { strategy } = study;
    const cautions = [[strategy, ...strategy.ranges].some(({ reach }) => reach < RARE) && say.unreached, strategy.reader && say.sampled(strategy.reader)];
    return make("section", "panel", chooser,
      ...cautions.filter(Boolean).map((text) => make("p", "problem", text)),
      make("div", "study",
        make("div", "hands", ...grid(strategy, (hand, label) => strategyCell(study, hand, label))),
        detail(study),
        make("p", "note", say.gridNote[strategy.cards] + say.gridNote.rest + roughness(study))),
      make("div", "ranges", ...strategy.ranges.map(range)),
      ...leakList(agent));
  }

  function redraw() {
    if (!spot) return;
    drawSteering();
    const focused = document.activeElement, panels = part("panels");
    const place = [...panels.children].findIndex((each) => each.contains(focused));
    panels.classList.toggle("fv-two", agents().length > 1);
    panels.replaceChildren(panel(0), panel(1));
    const again = [...(panels.children[place]?.querySelectorAll("[data-key]") ?? [])];
    again.find((each) => each.dataset.key === focused.dataset.key)?.focus({ preventScroll: true });
  }

  return {
    redraw,
    current: () => spot,
    setup: () => spot && showSetup(spot.rules, null, async (fields) => {
      const { rules, adviser } = await request("betting", fields);
      const agent = agents().map((name) => (name === spot.adviser ? adviser : name));
      go(addressWith({ agent }, new URLSearchParams(rules.fields)));
    }),
    async start() {
      addEventListener("popstate", () => load().catch((error) => alertWith(error.message)));
      if (!address().has("rules")) {
        const { rules, opponents } = await request("state", {}), agent = agents().length ? agents() : opponents[0];
        history.replaceState(null, "", addressWith({ ...rules.fields, agent }));
      }
      await load().catch(async (error) => {
        const { rules } = await request("betting", question({ moves: "", deal: 0, carried: 0 })).catch(() => request("state", {}));
        history.replaceState(null, "", addressWith({ agent: agents() }, new URLSearchParams(rules.fields)));
        await load();
        alertWith(error.message);
      });
    },
  };
})();
