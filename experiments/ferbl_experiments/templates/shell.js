// What both pages share: the language, requests to the server, and the two dialogs.

const DOUBLE_CLICK_MS = 500;
let page;
const fixed = (value, digits) => say.number(value.toFixed(digits));
const widest = (margins) => fixed(Math.ceil(10 * Math.max(...margins, 0.05)) / 10, 1);
const percent = (share) => `${share > 0 && share < 0.005 ? "<1" : Math.round(100 * share)}%`;
const signed = (value, digits = 2) => (Number(value.toFixed(digits)) ? (value > 0 ? "+" : "\u2212") : "") + fixed(Math.abs(value), digits);
const kindOf = (hand) => hand.match(/^\w+ of a suit|^two aces|^four suits|^four|^three|points/)[0];

function button(classes, onClick, ...children) {
  const node = make("button", classes, ...children);
  node.type = "button";
  node.onclick = onClick;
  return node;
}

function select(label, options, value) {
  const node = make("select", "", ...options.map(([each, text]) => new Option(text, each)));
  node.setAttribute("aria-label", label);
  node.value = value;
  return node;
}

function row(tag, cells) {
  return make("tr", "", ...cells.map((cell) => make(tag, "", ...[cell].flat())));
}

function alertWith(message) {
  part("alert").textContent = message;
}

// Returns the reply, or throws an error that has the reply's fields.
async function request(name, fields, method = "GET") {
  const sent = method === "GET"
    ? fetch(`/api/${name}?${new URLSearchParams(fields)}`)
    : fetch(`/api/${name}`, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(fields) });
  const response = await sent.catch(() => Promise.reject(new Error(say.offline)));
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(reply.error), reply);
  return reply;
}

function setLanguage(code) {
  say = code === "cs" ? CZECH : ENGLISH;
  document.documentElement.lang = say.code;
  for (const node of root.querySelectorAll("[data-say]")) node.textContent = say[node.dataset.say];
}

function showHelp({ rules, ranking }) {
  const [summary, ...steps] = say.howTo(rules.options).filter(Boolean);
  const title = ({ best, worst }) => [...new Set([best, worst])].map(say.hand).join(` ${say.to} `);
  const rows = ranking.map((kind) => row("td", [title(kind), `${fixed(100 * kind.share, 2)}%`]));
  const heading = make("h2", "", say.helpTitle);
  heading.tabIndex = -1;
  heading.autofocus = true;
  part("help").replaceChildren(
    heading,
    make("p", "", summary),
    make("ol", "", ...steps.map((step) => make("li", "", step))),
    make("p", "", say.points(rules.options)),
    make("table", "figures", row("th", [say.bestFirst, say.share]), ...rows),
    make("div", "ending", button("primary", () => part("help").close(), say.close)),
  );
  part("help").showModal();
}

function optionField(name, value) {
  if (name in settings.choices) return select(name, settings.choices[name].map((each) => [each, each]), value);
  const [min, max] = settings.ranges[name];
  return Object.assign(make("input", ""), { type: "number", required: true, min, max, value });
}

// Asks for rules, and for opponents unless `opponents` is null. `apply` may throw to refuse them.
function showSetup({ fields, options }, opponents, apply) {
  const labelled = (text, field) => make("label", "", make("span", "", text), field);
  const preset = select(say.preset, Object.entries(say.presets), fields.rules);
  const players = select(say.players, [2, 3, 4, 5, 6, 7, 8].map((count) => [count, count]), options.players);
  const seats = make("div", "fields"), house = make("div", "fields"), problem = make("p", "problem");
  const agents = [["", say.strongest], ...settings.agents.map((name) => [name, name])];
  let inputs = {};

  function showOptions(values) {
    const names = Object.keys(values).filter((name) => name !== "players");
    inputs = Object.fromEntries(names.map((name) => [name, optionField(name, values[name])]));
    house.replaceChildren(...names.map((name) => labelled(name, inputs[name])));
  }
  const chosen = () => [...seats.querySelectorAll("select")].map((each) => each.value);
  function showSeats(names) {
    seats.replaceChildren(...Array.from({ length: opponents ? players.value - 1 : 0 }, (_, at) =>
      labelled(say.opponent(at + 1), select(say.opponent(at + 1), agents, names[at % names.length] ?? ""))));
  }
  preset.onchange = () => {
    showOptions(settings.presets[preset.value]);
    players.value = settings.presets[preset.value].players;
    showSeats(chosen());
  };
  players.onchange = () => {
    // A Hungarian match has a deal for each seat, unless that was changed.
    if (preset.value === "hungarian" && inputs.deals.value === players.dataset.last) inputs.deals.value = players.value;
    players.dataset.last = players.value;
    showSeats(chosen());
  };
  preset.addEventListener("change", () => (players.dataset.last = players.value));
  players.dataset.last = players.value;
  showOptions(options);
  showSeats(opponents ?? []);

  const form = make("form", "",
    make("h2", "", say.setup),
    make("div", "fields", labelled(say.preset, preset), labelled(say.players, players)),
    seats,
    make("details", "", make("summary", "", say.houseRules), house),
    problem,
    make("div", "ending", button("", () => part("setup").close(), say.cancel), make("button", "primary", say.apply)));
  problem.role = "alert";
  form.onsubmit = async (event) => {
    event.preventDefault();
    const values = Object.entries(inputs).map(([name, input]) => [name, input.value]);
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      await apply({ rules: preset.value, players: players.value, ...Object.fromEntries(values) }, chosen());
      part("setup").close();
    } catch (error) {
      problem.textContent = error.message;
    }
    form.ariaBusy = null;
  };
  part("setup").replaceChildren(form);
  part("setup").showModal();
}

function start(chosen) {
  page = chosen;
  for (const node of root.querySelectorAll(page === game ? ".fv-explorer" : ".fv-game")) node.remove();
  root.querySelector(`nav a[href="${location.pathname}"]`).setAttribute("aria-current", "page");
  setLanguage(localStorage.getItem("ferbl-language") ?? navigator.language.slice(0, 2));
  part("language").onclick = () => {
    setLanguage(say === CZECH ? "en" : "cs");
    localStorage.setItem("ferbl-language", say.code);
    page.redraw();
  };
  part("open-help").onclick = () => page.current() && showHelp(page.current());
  part("open-setup").onclick = page.setup;
  part("alert").onclick = () => alertWith("");
  // The second click of a double click on a dialog's button must not land on a move.
  for (const dialog of root.querySelectorAll("dialog")) {
    dialog.onclose = () => {
      root.classList.add("fv-calm");
      setTimeout(() => root.classList.remove("fv-calm"), DOUBLE_CLICK_MS);
    };
  }
  page.start().catch((error) => alertWith(error.message));
}

// Replaces a box's buttons. If one had the focus, the one in its place gets it, or else the box.
function keepingFocus(box, children) {
  const place = [...box.children].indexOf(document.activeElement), kept = box.children.length === children.length;
  box.replaceChildren(...children);
  box.tabIndex = -1;
  if (place >= 0) (kept ? box.children[place] : box).focus({ preventScroll: true });
}
