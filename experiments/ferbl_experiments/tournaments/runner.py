"""Playing a tournament."""

import collections
import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ferbl_agents import files
from ferbl_agents.bots import Player
from ferbl_agents.intervals import RunningMean
from ferbl_agents.matches import Match
from ferbl_agents.progress import Report, progress_bar
from ferbl_agents.specs import Entrant, default_rules, resolve
from ferbl_env.arrays import Floats
from ferbl_env.batch import Batch
from ferbl_env.engine.streams import checked_seed, make_streams
from ferbl_env.errors import InputError, whole_number
from ferbl_env.rules import Rules, as_rules
from ferbl_experiments.tournaments.results import CSV_FILE, JSON_FILE, Standing, TournamentResult
from ferbl_experiments.tournaments.seatings import block_size, draw_blocks

DEFAULT_EPISODES = 200_000
MAX_EPISODES = 10**12
MAX_AGENTS = 200
MIN_BLOCKS = 2  # an interval needs two
SHARD_EPISODES = 16_384  # about this many are played side by side


def tournament(
    agents: Sequence[Entrant] | Mapping[str, Entrant],
    rules: Rules | str | None = None,
    *,
    episodes: int = DEFAULT_EPISODES,
    seed: int = 0,
    out: files.PathLike | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> TournamentResult:
    """Rank `agents`, given as specs or objects and perhaps by name, on duplicate deals.

    `episodes` is the total, rounded up to whole blocks. JSON and CSV go to the folder `out`.
    """
    if not isinstance(agents, list | tuple | Mapping) or not 1 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"a tournament takes a list of 1 to {MAX_AGENTS} agents")
    entrants = list(agents.values() if isinstance(agents, Mapping) else agents)
    rules = default_rules(entrants) if rules is None else as_rules(rules)
    episodes, seed = whole_number("episodes", episodes, 1, MAX_EPISODES), checked_seed(seed)
    labels, players = zip(*(resolve(entrant, rules) for entrant in entrants), strict=True)
    names = _distinct(list(map(str, agents)) if isinstance(agents, Mapping) else labels)
    with _output_folder(out, overwrite) as folder:
        with progress_bar("tournament", progress) as report:
            result = _play(rules, dict(zip(names, players, strict=True)), episodes, seed, report)
        if folder:
            result.write(folder)
    return result


def _distinct(labels: Sequence[str]) -> list[str]:
    """`labels`, with a number after each repeat."""
    names: list[str] = []
    for label in labels:
        name, copies = label, 1
        while name in names or (copies > 1 and name in labels):
            copies += 1
            name = f"{label}#{copies}"
        names.append(name)
    return names


@contextlib.contextmanager
def _output_folder(out: files.PathLike | None, overwrite: bool) -> Iterator[Path | None]:
    if out is None:
        yield None
        return
    folder = Path(out)
    with files.owning(folder):
        if not overwrite and any((folder / name).exists() for name in (JSON_FILE, CSV_FILE)):
            raise InputError(f"{folder} holds results already; choose another, or pass --overwrite")
        yield folder


def _play(
    rules: Rules, players: dict[str, Player], episodes: int, seed: int, report: Report
) -> TournamentResult:
    size = block_size(len(players), rules.players)
    blocks = max(-(-episodes // size), MIN_BLOCKS)
    shard_blocks = max(SHARD_EPISODES // size, 1)
    winnings, faults = RunningMean.empty(len(players)), collections.Counter[int]()
    first_faults: dict[int, str] = {}
    for shard, start in enumerate(range(0, blocks, shard_blocks)):
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(shard,)))
        count = min(shard_blocks, blocks - start)
        match = _seat_blocks(rules, list(players.values()), count, rng)
        match.play_episodes(rng)
        winnings.add(_block_means(match, count))
        faults.update(dict(enumerate(match.faults)))
        first_faults = match.first_faults | first_faults
        report(winnings.count / blocks, f"{winnings.count * size:,} episodes")

    deals = blocks * size * rules.players // len(players) * rules.deals
    standings = [
        Standing(name, float(winnings.mean[i]), interval, deals, faults[i], first_faults.get(i))
        for i, (name, interval) in enumerate(zip(players, winnings.intervals(), strict=True))
    ]
    ranked = tuple(sorted(standings, key=lambda standing: -standing.mean))
    return TournamentResult(rules, seed, blocks, size, ranked)


def _seat_blocks(
    rules: Rules, players: list[Player], blocks: int, rng: np.random.Generator
) -> Match:
    seatings = draw_blocks(len(players), rules.players, blocks, rng)
    streams = make_streams(int(rng.integers(2**63)), blocks).repeat(seatings.shape[1])
    lineup = seatings.reshape(-1, rules.players)
    return Match(Batch.start(rules, streams), players, lineup, forgiving=True)


def _block_means(match: Match, blocks: int) -> Floats:
    """[blocks, agents]: visos a deal for each seat taken."""
    agents = len(match.players)
    cells = match.lineup.reshape(blocks, -1) + agents * np.arange(blocks)[:, None]
    totals = np.bincount(cells.ravel(), match.returns.ravel()).reshape(blocks, agents)
    return np.asarray(totals * agents / cells.shape[1] / match.batch.rules.deals)
