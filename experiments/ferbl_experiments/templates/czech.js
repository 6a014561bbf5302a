// The browser table's words in Czech, with the translation of the server's hands and moves.

const translated = (rules) => (text) => rules.reduce((done, [from, to]) => done.replace(from, to), text);
const CZECH_RANKS = { A: "eso", K: "král", O: "svršek", U: "spodek", T: "desítka", 9: "devítka", 8: "osmička", 7: "sedmička" };
const CZECH_SUITS = { h: "srdce", b: "kule", l: "zelené", a: "žaludy" };
const CZECH_SETS = {
  aces: "esa", kings: "králové", overs: "svršci", unders: "spodci",
  tens: "desítky", nines: "devítky", eights: "osmičky", sevens: "sedmičky",
};
const CZECH_COUNTS = { two: "dvě", three: "tři", four: "čtyři" };

const czechHand = translated([
  [/(two|three|four) of a suit/g, (_, count) => `${CZECH_COUNTS[count]} v barvě`],
  [/four suits/g, "čtyři barvy"],
  [/(two|three|four) (\w+)/g, (_, count, rank) => `${CZECH_COUNTS[count]} ${CZECH_SETS[rank]}`],
  [/points in one suit/g, "bodů v barvě"],
  [/points as a pair/g, "bodů v páru"],
  [/points/g, "bodů"],
  [/suited/g, "v barvě"],
  [/offsuit/g, "mimo barvu"],
  [/and (\d+) more/g, "a další ($1)"],
  [/ to /g, " až "],
]);
const czechMove = translated([
  [/^forced viso/, "povinné viso"],
  [/^penalty/, "pokuta"],
  [/^pass/, "pas"],
  [/^call/, "dorovnávám"],
  [/^check/, "čekám"],
  [/^close/, "zavírám"],
  [/^bet/, "sázím"],
  [/^raise/, "zvyšuji o"],
  [/^turn up/, "ukazuji"],
  [/^showing its (\d)\w\w /, "ukázat $1. "],
  [/^showing its /, "ukázat "],
  [/weakest pair/, "nejslabší dvojici"],
  [/best pair/, "nejlepší dvojici"],
]);

function czechResult(hand, pot) {
  const winners = hand.winners.map((seat) => hand.seats[seat]);
  if (!winners.length) {
    const reason = hand.steps.some((step) => step.kind === "draw") ? "Nikdo nevsadil" : "Hraje málo hráčů";
    const [deal, deals] = hand.title.split("/");
    return `${reason}, a tak se bank ${pot} ${deal === deals ? "dělí mezi všechny" : "přenáší do další hry"}`;
  }
  const names = winners.map((seat) => CZECH.name(seat.name)).join(" a ");
  const how = winners[0].shown.length ? czechHand(winners[0].value) : "bez ukázání karet";
  return `Bank ${pot} ${winners.length > 1 ? "si dělí" : "bere"}: ${names} (${how})`;
}

const CZECH = {
  code: "cs",
  otherLanguage: "English",
  card: (card) => (card ? `${CZECH_RANKS[card[0]]}, ${CZECH_SUITS[card[1]]}` : "skrytá karta"),
  name: (name) => (name === "you" ? "vy" : name),
  number: (text) => text.replace(".", ","),
  hand: czechHand,
  step: (step, hand) => ({
    deal: () => "Každý dostává dvě karty",
    draw: () => "Další dvě karty",
    result: () => czechResult(hand, step.pot),
  })[step.kind]?.() ?? czechMove(step.text),
  round: (round) => ({
    deal: "rozdání", entry: "vstup", "on two cards": "na dvě karty",
    "face up": "odkrytí", "on four cards": "na čtyři karty", result: "výsledek",
  })[round],
  pot: (amount) => `bank ${amount}`,
  carried: (amount) => `přeneseno ${amount}`,
  seat: (number) => `místo ${number}`,
  total: (amount) => `skóre ${amount}`,
  dealer: ["R", "Rozdávající, který hraje poslední"],
  paid: "Dosud zaplaceno, ve visech",
  result: "Výsledek, ve visech",

  play: "Hra",
  explore: "Rozbor",
  setup: "Stůl",
  help: "Pravidla",
  close: "Zavřít",
  keys: "Klávesy 1 až 9 zahrají tah, H poradí a N rozdá znovu.",
  dealNumber: (number) => `Hra ${number}`,
  ofMatch: (place) => `hra ${place} v zápase`,
  score: "Skóre",
  beats: (share) => `porazí ${share} listů`,
  mayBeat: (share) => `výhled ${share}`,
  kinds: {
    four: "čtyři stejné", three: "tři stejné", "four of a suit": "čtyři v barvě",
    "three of a suit": "tři v barvě", "two of a suit": "dvě v barvě",
    "two aces": "dvě esa", "four suits": "čtyři barvy", points: "body",
  },
  button: (kind, size) => ({
    pass: ["Pas", "vzdávám"],
    viso: ["Viso", "platím 1"],
    call: ["Dorovnávám", `platím ${size}`],
    check: ["Čekám", "zdarma"],
    close: ["Zavírám", "zdarma"],
    bet: [`Sázím ${size}`, ""],
    raise: [`Zvyšuji o ${size}`, ""],
  })[kind],
  move: czechMove,
  prompts: {
    viso: "Zaplaťte jedno viso (jeden žeton) a hrajte dál, nebo řekněte pas.",
    call: (owed, mayRaise) => `Zaplaťte ${owed} a zůstaňte ve hře${mayRaise ? ", zvyšte sázku" : ""}, nebo řekněte pas a vzdejte se banku.`,
    check: "Vsaďte, aby ostatní museli platit, nebo čekejte a zůstaňte ve hře zdarma.",
    close: "Máte poslední slovo. Přisaďte, nebo sázky zdarma zavřete.",
    bet: "Vsaďte a zůstaňte ve hře, nebo řekněte pas a vzdejte se banku.",
    faceUp: "Vyberte dvě své karty, které všem ukážete.",
  },
  turnUp: "Ukazuji",
  hint: "Rada",
  thinking: "Počítám…",
  hinted: (agent, win, margin) => `Šance při ukázání karet: ${win}. Níže je, jak často ${agent} tah volí, a hodnota tahu (\u00b1${margin}).`,
  hintedCards: (agent, cards) => `${agent} nejčastěji ukazuje ${cards}.`,
  rare: " S těmito kartami by se sem ale sotva dostal.",
  nextDeal: "Další hra",
  finished: "To byla poslední hra.",
  halted: "Hra se zastavila. Důvod je v terminálu. Novou začnete tlačítkem Stůl.",
  stale: "Hra mezitím pokračovala v jiném okně. Toto je její stav.",
  offline: "Server neodpovídá. Běží ještě ferbl play?",
  review: "Hodnocení",
  reviewNote: (agent) => `Kolik vis stál každý tah oproti nejlepšímu, hrají-li všichni jako ${agent}.`,
  noMoves: "V této hře jste o ničem nerozhodovali.",
  bestMove: "nejlepší tah",
  better: (move) => `nejlépe: ${move}`,
  cost: (deal, total) => `Vaše tahy stály ${deal}, celkem ${total}`,
  inAll: "U tohoto stolu",

  preset: "Pravidla",
  presets: { czech: "česká", austrian: "rakouská", hungarian: "maďarská", "heads-up": "ve dvou" },
  players: "Počet hráčů",
  opponent: (number) => `Soupeř ${number}`,
  strongest: "nejsilnější",
  houseRules: "Domácí pravidla",
  apply: "Začít",
  cancel: "Zrušit",

  helpTitle: "Jak se hraje ferbl",
  howTo: (rules) => [
    "Ferbl je sázková hra podobná pokeru. Bank získáte nejlepšími čtyřmi kartami, nebo sázkou, po které to ostatní vzdají. Sází se ve visech a jedno viso je jeden žeton.",
    `Každý ${rules.ante ? `zaplatí vklad ${rules.ante} a ` : ""}dostane dvě karty.`,
    rules.entry !== "none" && `Hráči po řadě platí viso, aby vstoupili do hry, nebo řeknou pas. ${rules.entry === "viso" ? "Řekne-li první pas, druhý zaplatit musí." : "První zaplatit musí."}`,
    rules.early_betting !== "none" && "Na tyto dvě karty se sází.",
    `Kdo je ve hře, dostane další dvě karty${rules.face_up ? " a dvě ze svých čtyř ukáže" : ""}.`,
    `Pak se sází${rules.opening === "last" ? "; začít smí jen poslední hráč" : ""}. Sázku můžete dorovnat, zvýšit, nebo říct pas. Tlačítka vždy ukazují, co smíte.`,
    `Zůstane-li více hráčů, bere bank nejlepší list. ${rules.ties === "first" ? "Při shodě vyhrává ten, kdo sedí dřív." : "Při shodě se bank dělí."}`,
    carries(rules).length > 0 && `Když ${carries(rules).map((cause) => ({ short: "vstoupí málo hráčů", unopened: "na čtyři karty nikdo nevsadí" })[cause]).join(" nebo ")}, bank se ${rules.deals > 1 ? "přenáší do další hry" : "dělí mezi všechny"}.${rules.entry === "none" ? "" : " Kdo nevstoupil, platí pak jedno viso."}`,
  ],
  points: (rules) => `Balíček má ${rules.ranks * rules.suits} karet v barvách ${Object.values(CZECH_SUITS).slice(0, rules.suits).join(", ")}. Eso (A) platí 11 bodů, král (K), svršek (O), spodek (U) a desítka po 10 a ostatní karty podle čísla. Sčítají se karty jedné barvy${rules.ranking === "austrian" ? ", nebo pár" : ""}.`,
  bestFirst: "Listy od nejlepšího",
  share: "podíl",
  to: "až",

  start: "Začátek",
  toAct: (seat, pot, owed) => `Na tahu je místo ${seat}. V banku je ${pot}${owed ? `, dorovnat stojí ${owed}` : ""}.`,
  forced: (seat) => ` Místo ${seat} muselo zaplatit.`,
  inDeal: (deal, carried) => ` Je ${deal}. hra zápasu, přeneseno ${carried}.`,
  pickCards: "Vyberte dvě karty, které ukáže.",
  endsDeal: "ukončí hru",
  agent: "Hráč",
  compare: "Porovnat s…",
  gridNote: {
    2: "Dvě karty v barvě leží nad úhlopříčkou, páry na ní. ",
    4: "",
    rest: "Barvy jsou tahy a jejich výška říká, jak často se sem list dostane. Číslo je hodnota listu ve visech.",
  },
  rough: (margin) => ` Je to odhad s chybou nejvýše asi \u00b1${margin}. Přesná čísla uvidíte po výběru listu.`,
  unreached: "Hráč se sem skoro nedostane, takže jeho hra tu nemusí nic znamenat.",
  sampled: (agent) => `Četnosti jsou spočteny z odpovědí bota. Hodnoty a rozsahy předpokládají, že se dál hraje jako ${agent}.`,
  allHands: "Všechny listy",
  getsHere: (share) => `dostane se sem v ${share} případů`,
  columns: ["tah", "četnost", "hodnota ve visech"],
  rangeOf: (seat, share) => `Rozsah místa ${seat}: ${share} listů`,
  rangeNote: "Číslo udává, kolik procent takových listů hraje jako toto místo.",
  leaks: "Slabiny",
  findLeaks: "Najít slabiny",
  findingLeaks: "Počítám nejlepší odpověď. Ve velké hře to trvá minuty…",
  noLeaks: "Žádná slabina se nenašla, což neznamená, že žádná není.",
  nashConv: (low, high, exact) => `NashConv je ${exact ? `přesně ${low}` : high === null ? `nejméně ${low}` : `mezi ${low} a ${high}`} visa na hru.`,
  leak: (seat, hands, plays, better) => `Místo ${seat}, ${hands}: volí „${plays}“, ale lepší je „${better}“`,
};
