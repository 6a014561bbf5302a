"""A strategy at one spot, for every hand: its moves, their worths, and the seats' ranges."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ferbl_agents.entrants import Entrant
from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.action_values import Estimate, SpotValues, for_playouts
from ferbl_agents.progress import Report, silent
from ferbl_agents.ranges.hidden_cards import DOUBT
from ferbl_agents.ranges.line import Line
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_SUITS, card_names
from ferbl_env.errors import unknown
from ferbl_env.hand_arrays import card_masks, hand_levels
from ferbl_env.hands import ranking_table
from ferbl_env.moves import named_action
from ferbl_env.policy import Agent
from ferbl_env.threads import one_library_thread
from ferbl_experiments.app.advice.grid import Grid, GroupedRange
from ferbl_experiments.app.advice.reading import reader_for
from ferbl_experiments.app.advice.spots import Spot, with_hand

MAX_HANDS = 400  # of a group that are listed, the likeliest first

_SEED = 0
_NAMED = 2  # of the hands that are blocked


class Explorer:
    """Studies how `entrant` plays a spot, if the rivals and the later moves are as its own.

    Where cards are turned up, an action means other cards in each hand. The grid then tells three
    kinds of pair apart instead: two of one suit, two of one rank, and any other two.
    """

    def __init__(self, spot: Spot, entrant: Entrant, report: Report = silent) -> None:
        self._spot, self._reader = spot, reader_for(entrant)
        self._agent = for_playouts(cast(Agent, self._reader.player), spot.line.table)
        self._is_bet = spot.view.phase != "face_up"
        self._grid = Grid.measure(spot, entrant.player, np.random.default_rng(_SEED), report)

    @one_library_thread()
    def strategy(self) -> dict[str, Any]:
        """Return the moves of the seat to act by hand, and the ranges of the other live seats."""
        own, view = self._grid.range, self._spot.view
        strategy = self._grid.strategy if self._is_bet else self._kinds_shown()
        rows = zip(own.values, own.shares, own.reach, strategy.tolist(), strict=True)
        seats = [seat for seat, live in enumerate(view.live) if live and seat != view.seat]
        return {
            "seat": view.seat,
            "cards": own.cards,
            "reach": own.total_reach,
            "overall": (own.shares @ strategy).tolist(),
            "hands": [
                {"hand": hand, "share": share, "reach": reach, "probabilities": chances}
                for hand, share, reach, chances in rows
            ],
            "ranges": [self._rival(seat) for seat in seats],
            "reader": self._reader.name if self._grid.sampled else None,
        }

    def values(self) -> dict[str, dict[str, Any]]:
        """Return by each group's name the worth of its `moves`, and its worth as `played`."""
        own = self._grid.range
        worths = self._worths([own.rows_of(at) for at in range(len(own.values))])
        return {hand.name: each for hand, each in zip(own.values, worths, strict=True) if each}

    @one_library_thread()
    def hands(self, group: str, cards: Sequence[int] = ()) -> dict[str, Any]:
        """Open a group into its hands, which include `cards` if those are given.

        Any playouts for the group, and for those cards, are more precise than in `values`.
        """
        own, names = self._grid.range, [hand.name for hand in self._grid.range.values]
        if group not in names:
            raise unknown("hand", group, names)
        rows = own.rows_of(names.index(group))
        alike = self._alike(rows, cards) if own.cards == HAND_SIZE else []
        listed, is_chosen = alike[:MAX_HANDS], bool(cards and alike)
        worths = self._worths(listed)
        if is_chosen:
            worths[:1] = self._worths(listed[:1])
        total = own.weights[:, rows].sum()
        hands = [self._hand(*each, total) for each in zip(listed, worths, strict=True)]
        if is_chosen and not self._is_bet:
            by_pair = self._worths_of_pairs(cards)
            for pair in hands[0]["pairs"]:
                pair["worth"] = by_pair[frozenset(pair["cards"])]._asdict()
        return {
            "worths": self._worths([rows])[0],
            "hands": hands,
            "is_first_chosen": is_chosen,
            "more": len(alike) - len(listed),
        }

    @functools.cached_property
    def _values(self) -> SpotValues:
        return SpotValues(self._spot.line, cast(Agent, self._reader.player), _SEED)

    @functools.cached_property
    def _blockers(self) -> "_Blockers":
        return _Blockers(self._spot.line, self._agent)

    def _worths(self, groups: Sequence[Ints]) -> list[dict[str, Any] | None]:
        if not self._is_bet or not groups:
            return [None] * len(groups)
        moves = costs.PLAYED_MOVES_A_GRID // (1 if len(groups) > 1 else 2)
        found = self._values.of([*map(self._grid.members, groups)], moves)
        estimates = ([each._asdict() for each in worths.estimates()] for worths in found)
        return [{"moves": by_move, "played": played} for *by_move, played in estimates]

    def _worths_of_pairs(self, cards: Sequence[int]) -> dict[frozenset[str], Estimate]:
        held = with_hand(self._spot, cards)
        pairs = (frozenset(named_action(held.view, each).cards) for each in held.view.legal_actions)
        return dict(zip(pairs, self._values.of_own_hand(held.line.table).estimates(), strict=True))

    def _alike(self, rows: Ints, cards: Sequence[int]) -> list[Ints]:
        """Split `rows` into the hands that play alike: `cards` first, and then the likeliest."""
        own, spot = self._grid.range, self._spot
        masks = card_masks(own.hands[0, rows])
        # Suits may be renamed until a card lies face up.
        keys = masks if any(spot.view.face_up) else hand_classes(spot.rules).hand_class(masks)
        is_chosen = masks == sum(1 << card for card in cards)
        order = np.argsort(~is_chosen, kind="stable")
        parts = [order[keys[order] == key] for key in np.unique(keys)]
        parts.sort(key=lambda part: (not is_chosen[part[0]], -own.weights[:, rows[part]].sum()))
        return [
            rows[part] for part in parts if own.weights[:, rows[part]].any() or is_chosen[part[0]]
        ]

    def _hand(self, rows: Ints, worths: object, total: float) -> dict[str, Any]:
        own = self._grid.range
        cards, (_, weights, policy) = own.hands[0, rows[0]], self._grid.members(rows)
        about = {"cards": card_names(sorted(cards)), "share": own.weights[:, rows].sum() / total}
        if not self._is_bet:
            return about | {"pairs": self._pairs_shown(rows[0])}
        assert policy is not None
        return about | {
            "probabilities": np.average(policy, axis=0, weights=weights).tolist(),
            "worths": worths,
            **self._blockers.of(cards),
        }

    def _turned(self, hands: Ints) -> Ints:
        """Return [n, legal actions, 2]: the cards that each action turns up from `hands` [n, 4]."""
        table, position = self._spot.line.table, self._spot.view.position
        tables, turned = table.take(np.zeros(len(hands), np.int64)), []
        tables.give(position, hands)
        for action in self._spot.view.legal_actions:
            after = tables.take(tables.rows)
            after.act(after.rows, np.full(len(after), action))
            turned.append(after.face_up[:, position].copy())
        return np.stack(turned, axis=1)

    def _kinds_shown(self) -> Floats:
        """Return [groups, 3]: how often each kind of pair is turned up."""
        own, chances = self._grid.range, self._grid.chances
        ranks, suits = np.divmod(np.stack([*map(self._turned, own.hands)]), NUM_SUITS)
        is_suited, is_pair = suits[..., 0] == suits[..., 1], ranks[..., 0] == ranks[..., 1]
        kinds = is_suited, is_pair, ~is_suited & ~is_pair
        return np.column_stack([own.mean((chances * kind).sum(axis=2)) for kind in kinds])

    def _pairs_shown(self, row: int) -> list[dict[str, Any]]:
        own, found = self._grid.range, dict[tuple[str, ...], float]()
        weights = self._grid.members(np.array([row])).weights
        chances = self._grid.chances[:, row] * (weights / weights.sum())[:, None]
        for pair, chance in zip(
            self._turned(own.hands[:, row]).reshape(-1, 2), chances.flat, strict=True
        ):
            found[card_names(pair)] = found.get(card_names(pair), 0) + float(chance)
        return [
            {"cards": pair, "chance": found[pair]}
            for pair in sorted(found, key=found.__getitem__)[::-1]
        ]

    def _rival(self, seat: int) -> dict[str, Any]:
        line, view = self._spot.line, self._spot.view
        position = (view.position + seat - view.seat) % line.rules.players
        hands = line.possible_hands(position)
        grouped = GroupedRange(line.rules, hands, line.reach(self._agent, position, hands))
        rows = zip(grouped.values, grouped.reach.tolist(), strict=True)
        return {
            "seat": seat,
            "cards": grouped.cards,
            "reach": grouped.total_reach,
            "hands": [{"hand": hand, "reach": reach} for hand, reach in rows],
        }


class _Range(NamedTuple):
    seat: int
    masks: Ints  # [n]: a bit for each card of a hand
    levels: Ints
    reach: Floats
    wins_ties: bool


class _Blockers:
    """Holds the range of each live rival on four cards, whatever the other rivals hold."""

    def __init__(self, line: Line, agent: Agent) -> None:
        self._rules, own = line.rules, int(line.table.actors[0])
        self._ranges = []
        for position in sorted(set(line.table.live_positions(0)) - {own}):
            seat = int(position + line.table.first_seats[0]) % line.rules.players
            hands = line.whole_hands(position)
            reach = line.reach(agent, position, hands, DOUBT).mean(axis=0)
            masks, levels = card_masks(hands[0]), hand_levels(self._rules.ranking, hands[0])
            wins_ties = self._rules.ties == "first" and position < own
            self._ranges.append(_Range(seat, masks, levels, reach / reach.sum(), wins_ties))

    def of(self, cards: Ints) -> dict[str, Any]:
        """Return each rival's chance to beat four cards, and the better hands that they block most.

        Each of those comes with the share of its combinations that the cards rule out.
        """
        values, mask = ranking_table(self._rules.ranking).values, int(card_masks(cards))
        level, beaten = hand_levels(self._rules.ranking, cards[None])[0], []
        better, blocked = np.zeros((2, len(values)))
        for seat, masks, levels, reach, wins_ties in self._ranges:
            whole = np.bincount(levels, reach, len(values))
            left = np.bincount(levels, reach * (masks & mask == 0), len(values))
            beats = np.arange(len(values)) + wins_ties > level
            beaten.append({"seat": seat, "chance": float(left[beats].sum() / left.sum())})
            better, blocked = better + whole * beats, blocked + (whole - left) * beats
        # Any four cards rule out some share of all hands, so only what goes beyond that is news.
        excess = blocked - better * np.mean([r.reach @ (r.masks & mask != 0) for r in self._ranges])
        most = [at for at in np.argsort(-excess)[:_NAMED] if excess[at] > 1e-3]
        blocks = [{"hand": values[at], "share": blocked[at] / better[at]} for at in most]
        return {"beaten": beaten, "blocks": blocks}
