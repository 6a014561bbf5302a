"""The browser's game: its session, the token of its turn, and all that the page may know."""

import secrets
from collections.abc import Callable
from typing import Any, NamedTuple

from ferbl_agents.entrants import generation_of
from ferbl_agents.expert import house_agent
from ferbl_agents.progress import notify
from ferbl_env.bots.seeding import hashed_seed
from ferbl_env.cards import parse_cards
from ferbl_env.errors import InputError, brief
from ferbl_env.hands import value_so_far
from ferbl_env.layout import observation_layout
from ferbl_env.moves import named_action
from ferbl_env.rules import Rules
from ferbl_experiments.app.grading.result import Grade, sum_up
from ferbl_experiments.app.session import YOU, Seating, Session, as_asked, in_a_long_match
from ferbl_experiments.app.web import choices
from ferbl_experiments.app.web.choices import Roster
from ferbl_experiments.app.web.lanes import Lane
from ferbl_experiments.app.web.refusals import Refusal
from ferbl_experiments.app.web.reviews import Reviews
from ferbl_experiments.histories.hands import History
from ferbl_experiments.histories.story import tell_view
from ferbl_experiments.text import printable

CONFLICT = 409


class _Prepared(NamedTuple):
    asked: tuple[object, object]
    rules: Rules
    seating: Seating


class Room:
    """One person's table. Only `prepare_table` may run beside another of its methods."""

    def __init__(
        self,
        sessions: list[Session],
        roster: Roster,
        history: History,
        seat: int | None,
        most_deals: int | None,
        reviewer: Lane,
    ) -> None:
        """Begin with the one session in `sessions`, to which those of later tables are added."""
        self.roster, self.session, self.sessions = roster, sessions[0], sessions
        self.reviews = Reviews(reviewer, house_agent(self.session.rules))
        self._opponents: object = roster.given
        self._history, self._reviewer, self._seat = history, reviewer, seat
        self._most_deals, self._halted = most_deals, False
        self._run = secrets.token_hex(4)
        self._prepared: _Prepared | None = None
        self._go_on(lambda: None)

    @property
    def deals(self) -> int:
        return sum(session.deals for session in self.sessions)

    @property
    def name(self) -> str:
        """This tells the table from earlier ones, and from those of an earlier server."""
        return f"{self._run}-{len(self.sessions)}"

    def check_turn(self, turn: object) -> None:
        if turn != self._turn:
            raise self._outdated(turn)

    def check_table(self, name: object) -> None:
        if name != self.name:
            raise self._outdated(name)

    def move(self, turn: object, action: object) -> None:
        self.check_turn(turn)
        legal = self._legal_actions()
        if type(action) is not int or action not in legal:
            raise InputError(f"the action {brief(action)} is not among the legal {list(legal)}")
        self._go_on(lambda: self.session.play(action))

    def next_deal(self, turn: object) -> None:
        self.check_turn(turn)
        if not self.session.result or self._halted or self._is_finished():
            raise InputError("no new deal can begin now")
        self._go_on(self.session.next_deal)

    def prepare_table(self, fields: object, opponents: object) -> None:
        """Do the slow part of `new_table`, which changes nothing, so that it can be called off."""
        self._prepared = self._load_table(fields, opponents)

    def _load_table(self, fields: object, opponents: object) -> _Prepared:
        rules = choices.rules_from(fields)
        if self._is_finished():
            raise Refusal("the last deal has been played", {"cause": "finished"})
        if not isinstance(opponents, list):
            raise InputError("a new table needs a list of opponents")
        names = [house_agent(rules) if name == "" else name for name in opponents]
        rules = in_a_long_match(rules, [self.roster.entrant(name, rules) for name in names])
        # An agent that is named for several seats is loaded once.
        loaded = {name: self.roster.loaded(name, rules) for name in dict.fromkeys(names)}
        seat = None if self._seat is None else self._seat % rules.players
        seating = Seating(rules, [loaded[name] for name in names], seat)
        seating.warm_up()
        return _Prepared((fields, opponents), rules, seating)

    def new_table(self, turn: object, fields: object, opponents: object) -> None:
        """Leave this table for one with other rules or opponents. An unfinished deal is dropped."""
        self.check_turn(turn)
        prepared, self._prepared = self._prepared, None
        if self._is_finished() or not prepared or prepared.asked != (fields, opponents):
            prepared = self._load_table(fields, opponents)
        _, rules, seating = prepared
        # The first table's seed reproduces them all.
        seed = hashed_seed(self.sessions[0].seed, len(self.sessions), size=16)
        self.session = Session(rules, seating, seed, self._history)
        self._history.begin(rules, seed, generation_of(seating.entrants))
        self.sessions.append(self.session)
        self.reviews.drop()
        self.reviews = Reviews(self._reviewer, house_agent(rules))
        self._opponents, self._halted = opponents, False
        self._go_on(lambda: None)

    def state(self) -> dict[str, Any]:
        """Return what the page shows. It is made from the person's view, and holds no seed."""
        session = self.session
        view, rules, result = session.view, session.rules, session.result
        hands = map(parse_cards, (view.cards[:2], view.cards))
        return {
            "turn": self._turn,
            "table": self.name,
            **choices.describe(rules),
            "asked_rules": choices.describe(as_asked(rules, session.has_adaptive))["rules"],
            "opponents": self._opponents,
            "seat": view.seat,
            "players": session.order,
            "story": tell_view(view, tuple(session.names), result, session.deals + (not result)),
            "hand": {len(cards): value_so_far(cards, rules.ranking) for cards in hands},
            "strength": view.observation()[observation_layout(rules).strength].item(),
            "phase": view.phase,
            "to_call": view.to_call,
            "moves": [{"action": a, "move": named_action(view, a)} for a in self._legal_actions()],
            "scores": [session.scores[player] for player in session.order],
            "match_result": view.returns[view.seat],
            "has_beliefs": session.has_adaptive,
            "over": bool(result),
            "finished": self._is_finished(),
            "halted": self._halted,
        }

    def beliefs(self) -> dict[str, Any]:
        """Return what `adaptive` has learnt about the person, from what the whole table saw."""
        if (reading := self.session.beliefs().get(YOU)) is None:
            raise InputError("adaptive is not at this table")
        return {**reading._asdict(), "deals": self.session.deals % self.session.rules.deals}

    def grade(self, address: str) -> Grade | None:
        """Return the grade of this table's finished reviews, with links to `address`."""
        if not (deals := self.reviews.graded()):
            return None
        adviser, rules = self.reviews.adviser, self.session.rules
        is_among = all(each.name == adviser for each in self.session.seating.entrants)
        return Grade(
            YOU, adviser, rules, 0, **sum_up(deals, adviser, address), among_reference=is_among
        )

    def _outdated(self, token: object) -> Refusal:
        if str(token).startswith(self._run):
            return Refusal("that turn is over, so nothing was played", {"cause": "stale"}, CONFLICT)
        message = "the server has been started again, so that game is over"
        return Refusal(message, {"cause": "restarted"}, CONFLICT)

    def _legal_actions(self) -> tuple[int, ...]:
        return () if self._halted else self.session.view.legal_actions

    def _is_finished(self) -> bool:
        return self.deals == self._most_deals

    def _go_on(self, step: Callable[[], None]) -> None:
        """Take a step, and let the rivals move until the person is to act or the deal is over."""
        session, self._turn = self.session, f"{self._run}-{secrets.token_hex(8)}"
        try:
            step()
            while not session.result and not session.is_your_turn:
                session.let_rival_move()
        except (InputError, OSError) as error:
            # A bot's own words may name its cards, so they go to the terminal alone.
            notify(printable(f"ferbl: the table has stopped: {error}"))
            self._halted = True
        if session.result:
            self.reviews.add(session.table, session.seat)
