"""A second, naive implementation of Ferbl: the oracle that the compiled engine is tested against.

It shares no code with the engine and is written to be obviously right, not fast. Keep it that way:
an import from the package would let one mistake appear on both sides of a comparison.
"""

from fractions import Fraction

RANKS = "789TUOKA"
SUITS = "hbla"
POINTS = {"7": 7, "8": 8, "9": 9, "T": 10, "U": 10, "O": 10, "K": 10, "A": 11}

PASS = 0
CALL = 1
PAIRS = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]

# Levels from high to low. Categories on one level compete on points alone.
LEVELS = {
    "czech": [
        ["four of a kind"],
        ["three of a kind"],
        ["four of a suit", "three of a suit", "two of a suit", "four suits"],
    ],
    "austrian": [
        ["four of a kind"],
        ["four of a suit"],
        ["three of a kind"],
        ["three of a suit"],
        ["points"],
    ],
    "hungarian": [
        ["four of a kind"],
        ["four of a suit"],
        ["three of a kind"],
        ["three of a suit"],
        ["two aces"],
        ["two of a suit"],
        ["four suits"],
    ],
}


def deck(ranks=8, suits=4):
    """The cards of the highest `ranks` ranks in the first `suits` suits, lowest rank first."""
    return [rank + suit for rank in RANKS[-ranks:] for suit in SUITS[:suits]]


def hand_category(cards, ranking):
    """The name of the combination that four cards make under `ranking`."""
    if ranking not in LEVELS:
        raise ValueError(f"unknown ranking {ranking!r}")
    ranks = [rank for rank, _ in cards]
    suits = [suit for _, suit in cards]
    of_a_kind = max(ranks.count(rank) for rank in ranks)
    of_a_suit = max(suits.count(suit) for suit in suits)

    if of_a_kind == 4:
        return "four of a kind"
    if of_a_suit == 4:
        return "four of a suit"
    if of_a_kind == 3:
        return "three of a kind"
    if of_a_suit == 3:
        return "three of a suit"
    if ranking == "austrian":
        return "points"
    if ranking == "hungarian" and ranks.count("A") == 2:
        return "two aces"
    if of_a_suit == 2:
        return "two of a suit"
    return "four suits"


def hand_key(cards, ranking):
    """A tuple that compares as the hands do: the higher wins, and equal ones tie."""
    category = hand_category(cards, ranking)
    low_to_high = LEVELS[ranking][::-1]
    level = next(i for i, categories in enumerate(low_to_high) if category in categories)
    ranks = [rank for rank, _ in cards]
    suit_total = max(sum(POINTS[rank] for rank, s in cards if s == suit) for suit in SUITS)

    if category in ("four of a kind", "three of a kind"):
        return level, RANKS.index(max(ranks, key=ranks.count))
    if category == "two aces":
        return level, 0  # The other two cards never break a tie.
    if category == "points":
        pairs = [2 * POINTS[rank] for rank in ranks if ranks.count(rank) == 2]
        return level, max([suit_total, *pairs])
    # With four suits every card stands alone, so this is also the best card's points.
    return level, suit_total


class NaiveGame:
    """One episode, where `cards[deal][seat]` lists a seat's four cards as dealt.

    The game is a generator that stops at each decision. Generators cannot be copied, so to branch
    from a position, replay its moves in a new game.

    Once `done`, `seat` is None, no action is legal, and `pot` and `to_call` are 0; `deal`, `phase`,
    `live` and `up` stay as the last deal left them.
    """

    def __init__(self, rules, cards):
        self.rules = rules
        self.cards = cards
        self.done = False
        self.pot = 0
        self.rewards = []
        self.shown = []
        self._seats = range(rules.players)
        self._steps = self._episode()
        next(self._steps)  # No choice of options gives a deal without a decision.

    @property
    def returns(self):
        return [sum((deal[seat] for deal in self.rewards), Fraction(0)) for seat in self._seats]

    def legal_actions(self):
        return list(self._legal)

    def apply(self, action, listed=None):
        """Play `action`. A face-up action counts the cards in `listed` (default: as dealt)."""
        if action not in self._legal:
            raise ValueError(f"action {action} is not one of {self._legal}")
        if self.phase == "face_up":
            hand = self.cards[self.deal][self.seat]
            self._listed = list(hand if listed is None else listed)
            if sorted(self._listed) != sorted(hand):
                raise ValueError(f"{listed} is not an ordering of the hand {hand}")
        try:
            self._steps.send(int(action))
        except StopIteration:
            self.done = True
            self.seat = None
            self.to_call = 0
            self._legal = []

    def _ask(self, seat, legal, to_call=0):
        self.seat = seat
        self.to_call = to_call
        self._legal = legal
        return (yield)

    def _pay(self, seat, visos):
        self._net[seat] -= visos
        self.pot += visos

    def _take(self, seat, visos):
        self._net[seat] += visos
        self.pot -= visos

    def _live_seats(self):
        return [seat for seat in self._order if self.live[seat]]

    def _episode(self):
        players = self.rules.players
        for deal in range(self.rules.deals):
            self.deal = deal
            self.live = [True] * players
            self.up = {}
            self._order = [(deal + position) % players for position in range(players)]
            self._net = [0] * players
            self._passed_at_entry = []
            self._largest_k = 1
            shown = yield from self._one_deal()
            self.shown.append(shown)
            self.rewards.append([Fraction(net) for net in self._net])

        for seat in self._seats:
            self.rewards[-1][seat] += Fraction(self.pot, players)
        self.pot = 0

    def _one_deal(self):
        """Play a deal and return the seats that showed down."""
        rules = self.rules

        for seat in self._order:
            self._pay(seat, rules.ante)

        if rules.entry != "none":
            self.phase = "entry"
            yield from self._entry()
            needed = 3 if rules.players >= 5 else 2
            if rules.short_entry == "carry" and len(self._live_seats()) < needed:
                return self._carry()
        if len(self._live_seats()) == 1:
            return self._win_unseen()

        if rules.early_betting != "none":
            self.phase = "early"
            if rules.early_betting == "open":
                yield from self._betting_round("check", rules.max_raises)
            else:
                # The one bet allowed uses up the round's limit, so nobody can raise.
                yield from self._betting_round("first", 1)
        if len(self._live_seats()) == 1:
            return self._win_unseen()

        if rules.face_up:
            self.phase = "face_up"
            yield from self._turn_cards_up()

        self.phase = "betting"
        somebody_bet = yield from self._betting_round(rules.opening, rules.max_raises)
        if len(self._live_seats()) == 1:
            return self._win_unseen()
        if not somebody_bet and rules.all_check == "carry":
            return self._carry()
        return self._showdown()

    def _entry(self):
        first, second = self._order[:2]
        for seat in self._order:
            if self.rules.entry == "blind":
                forced = seat == first
            else:
                forced = seat == second and not self.live[first]
            action = CALL if forced else (yield from self._ask(seat, [PASS, CALL], to_call=1))
            if action == CALL:
                self._pay(seat, 1)
            else:
                self.live[seat] = False
                self._passed_at_entry.append(seat)

    def _turn_cards_up(self):
        base = 2 + self.rules.max_raise
        for seat in self._live_seats():
            action = yield from self._ask(seat, [base + j for j in range(len(PAIRS))])
            self.up[seat] = {self._listed[i] for i in PAIRS[action - base]}

    def _bet_actions(self):
        largest = self.rules.max_raise
        if self.rules.doubling:
            largest = min(largest, 2 * self._largest_k)
        return [1 + k for k in range(1, largest + 1)]

    def _betting_round(self, opening, max_bets):
        """Play a round of at most `max_bets` bets and raises, and return whether anybody bet."""
        staked = [0] * self.rules.players
        bet = yield from self._opening(opening)
        bets = 0
        while bet is not None:
            bettor, k = bet
            owed = max(staked) - staked[bettor]
            self._pay(bettor, owed + k)
            staked[bettor] += owed + k
            self._largest_k = max(self._largest_k, k)
            bets += 1
            bet = yield from self._answers(bettor, staked, raise_left=bets < max_bets)
        return bets > 0

    def _opening(self, opening):
        """Ask until somebody bets. Return (seat, k), or None if nobody does."""
        seats = self._live_seats()
        if opening == "first":
            seats = seats[:1]
        elif opening == "last":
            seats = seats[-1:]
        elif opening == "bet-or-pass":
            seats = seats[:-1]  # If it comes to the last seat, that seat has already won.
        no_bet = PASS if opening == "bet-or-pass" else CALL

        for seat in seats:
            action = yield from self._ask(seat, [no_bet, *self._bet_actions()])
            if action == PASS:
                self.live[seat] = False
            elif action != CALL:
                return seat, action - 1
        return None

    def _answers(self, bettor, staked, raise_left):
        """Let the others answer a bet. Return (seat, k) for a raise, or None if none comes."""
        live = self._live_seats()
        at = live.index(bettor)
        others = live[at + 1 :] + live[:at]
        last = others[-1]
        raises = self._bet_actions() if raise_left else []
        callers = []

        for seat in others:
            has_right = self.rules.raising == "anyone" or seat == last
            legal = [PASS, CALL, *raises] if has_right else [PASS, CALL]
            owed = staked[bettor] - staked[seat]
            action = yield from self._ask(seat, legal, to_call=owed)
            if action == PASS:
                self.live[seat] = False
            elif action == CALL:
                self._pay(seat, owed)
                staked[seat] += owed
                callers.append(seat)
            else:
                return seat, action - 1

        if self.rules.raising == "last-caller" and not self.live[last] and callers and raise_left:
            action = yield from self._ask(callers[-1], [CALL, *raises])
            if action != CALL:
                return callers[-1], action - 1
        return None

    # The three ways for a deal to end. Each returns the seats that showed down.

    def _carry(self):
        for seat in self._passed_at_entry:
            self._pay(seat, 1)
        return []

    def _win_unseen(self):
        (winner,) = self._live_seats()
        self._take(winner, self.pot)
        return []

    def _showdown(self):
        live = self._live_seats()
        keys = {seat: hand_key(self.cards[self.deal][seat], self.rules.ranking) for seat in live}
        winners = [seat for seat in live if keys[seat] == max(keys.values())]
        if self.rules.ties == "first":
            winners = winners[:1]
        share = self.pot // len(winners)
        for seat in winners:
            self._take(seat, share)
        return sorted(live)
