"""The terminal game as the person sees it."""

import shlex
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rich.table import Table
from rich.text import Text

from ferbl_env.moves import describe_choices, event_name, move_name
from ferbl_env.rendering.text import HIDDEN, visible_cards
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult, Event, View
from ferbl_experiments.app.advice.advise import RARE_REACH, describe_hand
from ferbl_experiments.app.advice.coaching import Hint
from ferbl_experiments.app.session import Session
from ferbl_experiments.console import Printer
from ferbl_experiments.histories.story import tell_view
from ferbl_experiments.text import printable, short_names

PAUSE = 0.45  # seconds before an opponent's move appears
MAX_NAME = 20

# Numbered colours, since a terminal's theme may change the named ones.
_SUIT_COLOURS = {"h": 160, "b": 172, "l": 28, "a": 234}
_BACK = "color(250) on color(24)"
_HELP = {
    "viso": "pay the viso and come in (v)",
    "pass": "give up the deal (p, pas, fold)",
    "call": "stay in, at whatever it costs (c, dorovnávám)",
    "check, close": "stay in without a bet (k; z, zavírám)",
    "bet 2, raise 2": "add 2 visos, or 1 if no number is given (r2, zvyšuji o 2)",
    "Ah Kh": "turn these two cards up, where the rules ask for it",
    "hint": "what the house agent would do, and your chance to win (h)",
    "rules, score": "the rules with the ranking of hands; the running score",
    "beliefs": "what adaptive has learnt of each player, if it is at the table",
    "quit": "leave, with the finished deals saved (q, Ctrl-C)",
    "cards": "A K O U T 9 8 7 of h hearts, b bells, l leaves, a acorns",
}


class Screen(Printer):
    """The game's output. If it is `paced`, a terminal shows opponents' moves after a pause."""

    def __init__(self, paced: bool) -> None:
        super().__init__()
        self._paced = paced and self.console.is_terminal
        self._names: list[str] = []  # by seat
        self._told = 0  # events of this deal
        self._held = 0  # cards

    def welcome(self, rules: Rules, history: Path) -> None:
        self.say(f"Ferbl: {rules}", "bold")
        self.say("Type a move, or: hint, help, rules, score, quit.")
        self.say(f"Hands are saved to {history}", "dim")

    def address(self, address: str, history: Path) -> None:
        self.say(address)
        self.say(f"Hands are saved to {history}. Press Ctrl-C to leave.", "dim")

    def goodbye(self, session: Session, history: Path | None) -> None:
        """Show the final scores and the seed, which comes only now because it tells every card."""
        deals, scores = session.deals, session.scores
        self.say()
        self.say(f"{deals:,} deal{'s' * (deals != 1)} finished, with seed {session.seed}.", "bold")
        if deals:
            self.scores(session.seating.names, scores)
            if left := round(-sum(scores)):
                self.indented(Text(f"A carried pot of {left} stays on the table."))
            self.say(f"To see the hands again: ferbl replay {shlex.quote(str(history))}")
            self.say(f"To see what your moves cost: ferbl grade {shlex.quote(str(history))}")

    def complain(self, message: str) -> None:
        self.indented(Text(printable(message), "red"))

    def begin_deal(self, number: int, names: Sequence[str], view: View) -> None:
        self._names, self._told, self._held = _short(names), 0, 0
        carried = view.pot - sum(view.paid)
        title = f"Deal {number}, you are seat {view.seat}" + f", {carried} carried" * bool(carried)
        self.console.print()
        self.console.rule(Text(title, "bold"), style="dim", align="left")
        if view.rules.ante:
            self.indented(Text(f"everyone pays an ante of {view.rules.ante}", "dim"))

    def follow(self, view: View) -> None:
        """Tell what has happened since the last call."""
        if not self._held:
            self._show_hand(view)
        for event in view.history[self._told :]:
            if event.kind != "ante":
                self._tell(event, view)
        self._told = len(view.history)
        if len(view.cards) > self._held:
            self._show_hand(view)

    def your_turn(self, view: View) -> None:
        self._table(view)
        owed = f", {view.to_call} to call" if view.to_call else ""
        self.indented(Text(f"Pot {view.pot}{owed}. Your turn.", "bold"))

    def prompt(self, view: View) -> str:
        return f"  {_with_call(describe_choices(view))} > "

    def note(self, *lines: str) -> None:
        for line in lines:
            self.indented(Text(line, "cyan"))

    def hint(self, view: View, adviser: str, hint: Hint) -> None:
        chances, reach, reading = hint
        likely = sorted(view.legal_actions, key=lambda action: -chances[action])
        plays = [f"{move_name(view, a)} {chances[a]:.0%}" for a in likely if chances[a] >= 0.005]
        self.note(f"{adviser} would play: {', '.join(plays)}")
        if reach < RARE_REACH:
            self.note("It all but never plays these cards as you have, so this may mean little.")
        self.note(f"If all play as it does, your chance to win is {reading.odds()}.")
        self.note(*(f"{self._names[rival.seat]}: {rival}." for rival in reading.ranges))
        worths = [f"{move_name(view, a)} {reading.worth(a)}" for a in view.legal_actions]
        self.note(f"Worth in visos: {', '.join(worths)}")

    def end_deal(self, view: View, result: DealResult) -> None:
        self.follow(view)
        self._pause()
        if result.outcome == "showdown":
            self._table(view)
        story = tell_view(view, tuple(self._names), result, 0)
        words = f"{story.steps[-1].text}."
        if story.ending and story.ending.is_tie_broken:  # seats keep their numbers on the screen
            words += " The earliest position wins a tie."
        self.indented(Text.assemble((words, "bold"), " You: ", _visos(result.rewards[view.seat])))

    def scores(self, names: Sequence[str], scores: Sequence[float]) -> None:
        pairs = zip(_short(names), scores, strict=True)
        entries = [Text.assemble(f"{name}: ", _visos(score)) for name, score in pairs]
        self.indented(Text.assemble(("Score  ", "bold"), Text(", ").join(entries)))

    def beliefs(self, by_name: Mapping[str, object]) -> None:
        for name, belief in zip(_short([*by_name]), by_name.values(), strict=True):
            self.note(f"{name}: {belief}")
        if not by_name:
            self.note("Only adaptive has beliefs, and it is not at this table.")

    def help(self) -> None:
        self.definitions(_HELP.items())

    def _show_hand(self, view: View) -> None:
        self._held = len(view.cards)
        name = describe_hand(view.cards, view.rules)
        self.indented(Text.assemble("you hold ", _cards(view.cards), f"  {name}"))

    def _tell(self, event: Event, view: View) -> None:
        if event.seat != view.seat:
            self._pause()
        self.indented(
            Text.assemble((f"{self._names[event.seat]}: ", "dim"), _said(event, view.rules))
        )

    def _table(self, view: View) -> None:
        grid = Table.grid(padding=(0, 2))
        for position in range(view.rules.players):
            seat = (view.seat - view.position + position) % view.rules.players
            cards = visible_cards(view, seat) if view.live[seat] else ()
            known = cards and HIDDEN not in cards
            grid.add_row(
                f"{'>' if seat == view.to_act else ' '} {self._names[seat]}",
                _cards(cards) if cards else " X",
                f"paid {view.paid[seat]}",
                describe_hand(cards, view.rules) if known else "",
                style="" if view.live[seat] else "dim",
            )
        self.say()
        self.indented(grid)
        self.say()

    def _pause(self) -> None:
        if self._paced:
            time.sleep(PAUSE)


def _said(event: Event, rules: Rules) -> Text:
    if event.cards:
        return Text.assemble(f"{event.kind} ", _cards(event.cards))
    return Text(_with_call(event_name(event, rules)), "bold" if event.size else "")


def _with_call(moves: str) -> str:
    """Put the traditional Czech call beside "close"."""
    return moves.replace("close", "close (zavírám)")


def _cards(cards: Iterable[str]) -> Text:
    faces = [
        Text(f" {card} ", f"bold color({_SUIT_COLOURS[card[1]]}) on color(231)")
        if card != HIDDEN
        else Text(f" {card} ", _BACK)
        for card in cards
    ]
    return Text(" ").join(faces)


def _visos(amount: float) -> Text:
    amount = round(amount, 2)
    text = f"{amount:+,.2f}".rstrip("0").rstrip(".") if amount else "0"
    return Text(text, "green" if amount > 0 else "red" if amount < 0 else "")


def _short(names: Sequence[str]) -> list[str]:
    return short_names([printable(name) for name in names], MAX_NAME)
