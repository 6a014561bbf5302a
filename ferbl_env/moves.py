"""The names of moves, and reading them as people type them, in English or Czech."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from ferbl_env.actions import action_name, as_action
from ferbl_env.cards import card_names, parse_cards
from ferbl_env.errors import InputError, brief
from ferbl_env.narration import next_event
from ferbl_env.rules import CALL, FACE_UP_PAIRS, PASS, Rules
from ferbl_env.views import Event, View

MAX_TEXT = 5000  # characters; the longest deal has 144 moves

# In lower case and without accents.
WORDS = {
    "pass": "pass passes p fold folds f pas pasuji pasuju skladam slozit pokladam polozit",
    "viso": "viso v vizo enter enters in jdu hraji hraju",
    "call": "call calls c dorovnavam dorovnam dorovnat dorovnani davam drzim",
    "check": "check checks k cekam stojim",
    "close": "close closes z zaviram zavru zavrit",
    "raise": "raise raises r bet bets b + zvysuji zvysuju zvysim zvysit zvedam zvednout "
    "prihazuji prihazuju prihodit sazim vsazim vsadit sazka",
    "turn up": "turn turns show shows ukazuji ukazuju ukazat otacim otocit odkryvam",
}
_KINDS = {word: kind for kind, words in WORDS.items() for word in words.split()}
_NUMERALS = ("one jedna jedno jeden jednu", "two dva dve", "three tri", "four ctyri")
_SIZES = {word: size for size, words in enumerate(_NUMERALS, 1) for word in words.split()}
_LINKS = {"raise": ("by", "o", "+"), "turn up": ("up",)}
_SEPARATORS = re.compile(r"[\s,;|!\ufeff]+|\.(?!\d)")
_JOINED_SIZE = re.compile(r"(\D{1,12}?)[-:_+]?(\d{1,19})")  # r2, raise-2, +2


class Move(NamedTuple):
    """Holds a move as it was typed. Which action it means depends on the decision at hand."""

    text: str
    kind: str  # a key of WORDS
    size: int | None = None
    cards: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class NamedMove:
    """A move or a forced payment, in English and as data for any other language."""

    name: str
    kind: str  # as an event's
    visos: int  # those that the name gives, if any
    cards: tuple[str, ...]


def move_name(view: View, action: int) -> str:
    """Return what a move is called at one decision, such as "call 2" or "turn up Ah Kh".

    Args:
        view: The view of the seat to act.
        action: A legal action. Action 1 is "viso", "check", "call" with its price, or "close".
    """
    _check_turn(view)
    if (action := as_action(action)) not in view.legal_actions:
        raise illegal_move(view, action)
    return event_name(next_event(view, action), view.rules)


def read_move(view: View, text: str) -> int:
    """Return the action that a text names, or raise an `InputError` that says why it names none.

    Args:
        view: The view of the seat to act.
        text: One legal move, as `move_name` gives it or in other English or Czech words, such as
            "fold" or "zvyšuji o 2".
    """
    _check_turn(view)
    if not isinstance(text, str):
        raise InputError(f"a move must be text such as 'raise 2', not {brief(text)}")
    if len(moves := parse_moves(text)) != 1:
        raise InputError(f"{brief(text)} is {len(moves)} moves; give one")
    return action_of(moves[0], view)


def event_name(event: Event, rules: Rules) -> str:
    """Return what an event of a history is called, which is what `move_name` called its action."""
    return named_event(event, rules).name


def named_event(event: Event, rules: Rules) -> NamedMove:
    # Bots know this event as a check, but the only seat that may open has the last word too.
    if (event.kind, event.phase, rules.opening) == ("check", "betting", "last"):
        event = event._replace(kind="close")
    visos = event.paid if event.kind == "call" else event.size
    return NamedMove(event.move, event.kind, visos, event.cards)


def named_action(view: View, action: int) -> NamedMove:
    """Do as `named_event` for a legal action of the seat to act."""
    return named_event(next_event(view, action), view.rules)


def illegal_move(view: View, action: int, where: str = "") -> InputError:
    """Return the error for an action that the view's seat may not play.

    A seat that is not to act is offered the pass, with which an environment collects its result.
    """
    rules = view.rules
    if 0 <= action < rules.num_actions:
        fault = f"action {action} ({action_name(rules, action)}) is not legal"
    else:
        fault = f"action {brief(action)} is outside 0 to {rules.num_actions - 1}"
    legal = ", ".join(f"{each} ({move_name(view, each)})" for each in view.legal_actions)
    return InputError(f"{fault}{where}; seat {view.seat} may play {legal or f'{PASS} (pass)'}")


def plain(word: str) -> str:
    """Return `word` in lower case and without accents."""
    letters = unicodedata.normalize("NFKD", word.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def parse_moves(text: str) -> list[Move]:
    """Return the moves in a text such as "viso, pas, raise 2, zavírám" or "turn up Ah Kh"."""
    if len(text) > MAX_TEXT:
        raise InputError(f"the moves are longer than the limit of {MAX_TEXT:,} characters")
    words = [word for word in _SEPARATORS.split(text) if word][::-1]
    moves = []
    while words:
        moves.append(_take_move(words))
    return moves


def action_of(move: Move, view: View) -> int:
    """Return the action that `move` means for the seat to act, whose view is `view`."""
    action = _meaning(move, view)
    if action is not None and action in view.legal_actions:
        return action
    if move.kind == "turn up" and view.phase == "face_up":
        missing = next(card for card in move.cards if card not in view.cards)
        raise InputError(f"{brief(move.text)} is not legal: the hand has no {missing}")
    raise InputError(f"{brief(move.text)} is not legal here; choose from: {describe_choices(view)}")


def describe_choices(view: View) -> str:
    """Return the legal moves in short, such as "pass, call 1, raise 1 to 4"."""
    if view.phase == "face_up":
        return "two cards to turn up"
    names = [move_name(view, action) for action in view.legal_actions if action <= CALL + 1]
    if (largest := view.legal_actions[-1] - CALL) > 1:
        names[-1] += f" {'or' if largest == 2 else 'to'} {largest}"
    return ", ".join(names)


def _check_turn(view: View) -> None:
    if not isinstance(view, View):
        raise InputError(f"a move needs the View of the seat to act, not {brief(view)}")
    if not view.legal_actions:
        raise InputError(f"seat {view.seat} is not to act, so it has no moves")


def _meaning(move: Move, view: View) -> int | None:
    if (move.kind == "turn up") != (view.phase == "face_up"):
        return None
    if move.kind == "turn up":
        for action, (place, other) in zip(view.legal_actions, FACE_UP_PAIRS, strict=True):
            if {view.cards[place], view.cards[other]} == set(move.cards):
                return action
        return None
    if move.kind == "raise":
        return None if move.size == 0 else CALL + (move.size or 1)
    # The words for staying in are one action, but none may cost what its speaker did not mean.
    fits = {
        "pass": True,
        "viso": view.phase == "entry",
        "call": move.size in (None, view.to_call),
        "check": not view.to_call,
        "close": view.phase != "entry",
    }
    return (PASS if move.kind == "pass" else CALL) if fits[move.kind] else None


def _take_move(words: list[str]) -> Move:
    """Take one move from `words`, which are in reverse order."""
    word = plain(words[-1])
    if (joined := _JOINED_SIZE.fullmatch(word)) and _KINDS.get(joined[1]) in ("raise", "call"):
        return Move(words.pop(), _KINDS[joined[1]], int(joined[2]))
    if word not in _KINDS:
        return _take_cards(words, [])
    kind, taken = _KINDS[word], [words.pop()]
    if words and plain(words[-1]) in _LINKS.get(kind, ()):
        taken.append(words.pop())
    if kind == "turn up":
        return _take_cards(words, taken)
    size = _size(plain(words[-1]).removeprefix("+")) if words else None
    if kind in ("raise", "call") and size is not None and (kind == "raise" or words[-1][0] != "+"):
        return Move(" ".join([*taken, words.pop()]), kind, size)
    if kind == "raise" and (len(taken) > 1 or (words and plain(words[-1]) in ("to", "na"))):
        said = " ".join([*taken, *words[:-3:-1]])
        raise InputError(f"{brief(said)} is unclear: say how many visos to add, as in 'raise 2'")
    return Move(" ".join(taken), kind)


def _size(word: str) -> int | None:
    return int(word) if word.isdecimal() and len(word) < 20 else _SIZES.get(word)


def _take_cards(words: list[str], taken: list[str]) -> Move:
    """Take two cards to turn up, after the words `taken`. Bare cards need no such word."""
    if not taken and plain(words[-1]).isdecimal():
        number = brief(words[-1])
        raise InputError(f"{number} is not a move: put a word before a number, as in 'raise 2'")
    cards: list[str] = []
    while words and len(cards) < 2 and plain(words[-1]) not in _KINDS:
        try:
            cards += card_names(parse_cards(words[-1]))
        except InputError:
            if taken:
                raise
            raise InputError(
                f"{brief(words[-1])} is not a move: write pass, viso, call, check, close, "
                "raise 2 or turn up Ah Kh"
            ) from None
        taken.append(words.pop())
    text = " ".join(taken)
    if len(cards) != 2 or cards[0] == cards[1]:
        raise InputError(f"{brief(text)} must name two different cards to turn up")
    return Move(text, "turn up", cards=tuple(cards))
