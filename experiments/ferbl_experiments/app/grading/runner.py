"""`grade` and `grade_history`."""

import contextlib
import dataclasses
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ferbl_agents.bots.faults import BotLimits, Faults, checked_limits
from ferbl_agents.entrants import Entrant, EntrantLike, Kind, resolve, versions_of
from ferbl_agents.entrants.running import running
from ferbl_agents.expert import EXPERT, house_agent
from ferbl_agents.progress import progress_bar
from ferbl_agents.runs.folder import has_format
from ferbl_agents.storage import files
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, brief, unknown, whole_number
from ferbl_env.rules import Rules, as_rules
from ferbl_env.threads import one_library_thread
from ferbl_experiments.app.advice.coaching import Judge
from ferbl_experiments.app.grading.folder import GradeFolder
from ferbl_experiments.app.grading.playing import Examination
from ferbl_experiments.app.grading.result import Grade, GradedDeal, sum_up
from ferbl_experiments.app.session import YOU
from ferbl_experiments.histories import hands
from ferbl_experiments.histories.choosing import checked_hands
from ferbl_experiments.histories.hands import Hand
from ferbl_experiments.histories.reading import history_file, read_records
from ferbl_experiments.histories.replay import replay_hand
from ferbl_experiments.tournaments.runner import FaultWarning

DECISIONS, MAX_DECISIONS = 600, 1_000_000
MAX_DEALS = 200_000  # of a history, all of whose verdicts are held in memory

_SHORT_LAP = 64  # deals that may be played however few decisions are wanted
_COPY = re.compile(r"[ #]\d+$")  # as tables and tournaments number an agent's seats


def grade(
    agent: EntrantLike,
    rules: Rules | str | None = None,
    *,
    decisions: int | None = None,
    reference: EntrantLike | None = None,
    seed: int | None = None,
    out: files.PathLike | None = None,
    limits: BotLimits | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> Grade:
    """Seat a player among experts, and find what it wins less than they would in its place.

    Each move is charged the worth of the expert's own play there, less the worth of the move. Over
    a deal, those charges have the same mean as the difference in winnings, and far less variance.

    Args:
        agent: The player, as a spec or an object.
        rules: The game. By default it is the player's own, or else `czech`.
        decisions: How many to ask for, by default 600. Play goes on until each seat has had as many
            whole episodes as the others. A resumed grade may be given more.
        reference: The agent that fills the other seats and sets the standard. By default it is
            `expert`, or `expert-search` under rules that have no expert.
        seed: Fixes the deals, by default at 0.
        out: A folder for the answers, the hands and the result.
        limits: Those on a player from a file, as in a tournament.
        resume: Whether to go on in `out`, without asking again what has been answered.
        overwrite: Whether to replace what `out` holds.
        progress: Whether to show a bar, on standard error.

    Returns:
        The player's `Grade`.
    """
    if resume and out is None:
        raise InputError("--resume needs the folder, as --out")
    folder, limits = None if out is None else GradeFolder(Path(out)), checked_limits(limits)
    if folder:
        folder.check(resume, overwrite)
    usual: dict[str, Any] = {"seed": 0, "decisions": DECISIONS}
    kept = folder.terms() if folder and resume else usual
    entrant = resolve(agent, Rules(**kept["rules"]) if resume and rules is None else rules)
    given = kept.get("reference_spec") if reference is None else reference
    rival = _reference(given, entrant.rules)
    if kept.get("reference_spec") == rival.spec:
        rival = rival.pinned(kept.get("expert"))
    seed = checked_seed(kept["seed"] if seed is None else seed)
    wanted = kept["decisions"] if decisions is None else decisions
    wanted = whole_number("decisions", wanted, 1, MAX_DECISIONS)
    if (lap := entrant.rules.players * entrant.rules.deals) > max(wanted, _SHORT_LAP):
        raise InputError(
            f"a grade plays a whole match in each seat, which is {lap:,} deals; "
            f"give --decisions {lap} or more, or fewer --deals"
        )
    terms: dict[str, Any] = {"rules": entrant.rules.as_dict(), "seed": seed, "decisions": wanted}
    if folder and resume:
        folder.check_same(kept["rules"] | kept, entrant.rules.as_dict() | {"seed": seed})
        folder.check_same_entrant(entrant, kept["agent"])
        folder.check_same_entrant(rival, kept["reference"])
    if folder:
        spec = None if rival.kind is Kind.OBJECT else rival.spec
        terms |= {"agent": entrant.identity, "reference": rival.identity}
        terms |= {"reference_spec": spec, "expert": rival.generation}

    faults = Faults()
    with contextlib.ExitStack() as stack:
        stack.enter_context(one_library_thread())
        ready, answers = stack.enter_context(running(entrant, limits)), {}
        if folder:
            stack.enter_context(folder.opened(resume, overwrite))
            answers = folder.begin(terms, resume)
        with progress_bar("play", progress) as report:
            played = Examination(
                ready, rival, wanted, seed, folder, answers, faults, report
            ).hands()
        found = dataclasses.replace(
            _graded(entrant.name, played, rival, seed, progress),
            faults=faults.count,
            first_fault=faults.first,
            versions=versions_of([entrant, rival]),
        )
        if folder:
            header = hands.header_line(entrant.rules, seed, rival.generation)
            lines = header + "".join(hand.line() for hand, _ in played)
            files.write_text(folder.current / hands.FILE_NAME, lines)
            files.write_json(folder.current_result, found.as_dict())
            folder.finish()
    if faults.count:
        warnings.warn(FaultWarning.of(entrant.name, faults.first, faults.count), stacklevel=2)
    return found


def grade_history(
    history: files.PathLike,
    player: str | None = None,
    rules: Rules | str | None = None,
    *,
    reference: EntrantLike | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Grade:
    """Return the `Grade` of one player's moves in a hand history.

    Args:
        history: A file of hands, or a folder that holds one. It may have 200,000 hands of a game.
        player: The name to grade. By default it is "you", or the only one that is not `reference`.
        rules: The game to grade, if the history has several. By default it is the last.
        reference: The agent that sets the standard, as in `grade`.
        seed: It fixes the samples, where a move's worth needs any.
        progress: Whether to show a bar, on standard error.
    """
    file, seed = history_file(history), checked_seed(seed)
    games = list(dict.fromkeys(_rules_in(file)))
    game = games[0] if rules is None else as_rules(rules)
    if game not in games:
        raise InputError(f"{file} has no hands of {game}, only of {'; '.join(map(str, games))}")
    if rules is None and len(games) > 1:
        warnings.warn(f"{file} has several games, and only {game} is graded", stacklevel=2)
    rival, found = _reference(reference, game), list[Hand]()
    generations = set[object]()
    for each in checked_hands(file, None, warnings.warn):
        if each.header.rules == game:
            found.append(each.replay.hand)
            generations.add(each.header.versions.get(EXPERT, 1))
        if len(found) > MAX_DEALS:
            raise InputError(f"{file} has more than the limit of {MAX_DEALS:,} hands of one game")
    names = list(dict.fromkeys(name for hand in found for name in hand.players))
    others = [name for name in names if _COPY.sub("", name) != rival.name]
    player = _only_player(others or names, file) if player is None else player
    if player not in names:
        raise unknown("player", player, names)
    played = [
        (hand, at) for hand in found for at, name in enumerate(hand.players) if name == player
    ]
    is_same_generation = rival.generation is None or generations == {rival.generation}
    rivals = {n for hand, seat in played for at, n in enumerate(hand.players) if at != seat}
    return dataclasses.replace(
        _graded(player, played, rival, seed, progress),
        among_reference=rivals.isdisjoint(others) and is_same_generation,
        versions=versions_of([rival]),
    )


def is_history(spec: str) -> bool:
    """Return whether the text that names a player on the command line names a history instead."""
    with contextlib.suppress(OSError, ValueError):  # such as a command that is too long for a path
        path = Path(spec)
        is_named_so = path.suffix.lower() == ".jsonl" and not spec.startswith("cmd:")
        return is_named_so or (path / hands.FILE_NAME).is_file() or has_format(path, hands.FORMAT)
    return False


def _graded(
    name: str, played: Sequence[tuple[Hand, int]], rival: Entrant, seed: int, progress: bool
) -> Grade:
    assert rival.agent is not None
    judge, deals = Judge(rival.agent, seed), list[GradedDeal]()
    first_cards = dict[int, tuple[str, ...]]()
    with progress_bar("grade", progress) as report:
        for hand, seat in played:
            # Duplicates are known by their cards. Joined histories may repeat an episode's number.
            if not hand.deal or hand.episode not in first_cards:
                first_cards[hand.episode] = hand.cards
            table = replay_hand(rival.rules, hand).table
            deals.append(
                GradedDeal(first_cards[hand.episode], bool(hand.carried), judge.review(table, seat))
            )
            report(len(deals) / len(played), f"{len(deals):,} deals")
    return Grade(name, rival.name, rival.rules, seed, **sum_up(deals, rival.name))


def _reference(given: EntrantLike | None, rules: Rules) -> Entrant:
    entrant = resolve(house_agent(rules) if given is None else given, rules)
    if entrant.agent is None:
        raise InputError(f"the reference needs probabilities, and {entrant.name} is a bot")
    return entrant


def _rules_in(file: Path) -> list[Any]:
    """Return the rules of a history's hands, the last first."""
    headers = {each.header.line: each.header.rules for each in read_records(file, lambda _: None)}
    if not headers:
        raise InputError(f"{file} has no hands")
    return list(headers.values())[::-1]


def _only_player(names: list[str], file: Path) -> str:
    if YOU not in names and len(names) > 1:
        raise InputError(f"{file} has the players {brief(names)}; choose one with --player")
    return YOU if YOU in names else names[0]
