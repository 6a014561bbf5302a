"""`rank`: a population's payoff table, with its Nash average and its alpha-rank."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ferbl_agents.entrants import EntrantLike, distinctly_named, resolve_all, versions_of
from ferbl_agents.evaluation import payoffs
from ferbl_agents.evaluation.request import checked_deals
from ferbl_agents.progress import progress_bar
from ferbl_agents.solvers.meta_games import ALPHA, alpha_rank, max_entropy_nash
from ferbl_agents.storage import files
from ferbl_env.arrays import Floats
from ferbl_env.bots.seeding import seeded
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, positive_number
from ferbl_env.rules import Rules
from ferbl_env.threads import one_library_thread
from ferbl_experiments.ranking.picture import draw_ranking
from ferbl_experiments.ranking.result import Matrix, Ranking

JSON_FILE, PICTURE_FILE = "ranking.json", "ranking.png"
MAX_AGENTS, MAX_ALPHA = 100, 1e6


def rank(
    agents: Sequence[EntrantLike] | Mapping[str, EntrantLike],
    rules: Rules | str | None = None,
    *,
    deals: int | None = None,
    alpha: float = ALPHA,
    seed: int = 0,
    out: files.PathLike | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Ranking:
    """Seat each agent alone at a table of each other one, and return their `Ranking`.

    Args:
        agents: From 2 to 100 specs or objects, in a list or by name. Bots run in this process.
        rules: The game. By default it is the first stored agent's own, or else `czech`.
        deals: The number of deals to sample for each payoff. By default the payoffs are exact if
            that takes a few minutes at most.
        alpha: Alpha-rank's selection intensity.
        seed: It fixes the samples.
        out: A folder for the JSON and a picture.
        overwrite: Whether to replace what `out` holds.
        progress: Whether to show a bar, on standard error.
    """
    if not isinstance(agents, list | tuple | Mapping) or not 2 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"a ranking takes a list of 2 to {MAX_AGENTS} agents")
    entrants = distinctly_named(resolve_all(agents, rules))
    rules = entrants[0].rules
    if (alpha := positive_number("alpha", alpha)) > MAX_ALPHA:
        raise InputError(f"alpha must be at most {MAX_ALPHA:,.0f}, not {alpha:g}")
    deals, seed = checked_deals("deals", deals), checked_seed(seed)
    with seeded(seed):
        players = [entrant.player for entrant in entrants]
    for name in (JSON_FILE, PICTURE_FILE) if out is not None else ():
        files.prepare_new_file(Path(str(out), name), overwrite)

    pairs, done = math.comb(len(players), 2), itertools.count(1)
    entries = pairs if rules.players == 2 else 2 * pairs  # two seats mirror each other
    deals, shortage = (deals, None) if deals else payoffs.default_deals(rules, players, entries)
    with one_library_thread(), progress_bar("rank", progress) as report:
        table = payoffs.extended(
            np.zeros((0, 0, 2)),
            players,
            payoffs.Scoring(rules, deals, seed),
            lambda: report(next(done) / pairs, ""),
        )
        means = table[..., 0]
        mixture = max_entropy_nash(means) if rules.players == 2 else None
        ranking = Ranking(
            rules=rules,
            agents=tuple(entrant.name for entrant in entrants),
            payoffs=_matrix(means),
            margins=_matrix(table[..., 1]),
            exact=deals is None,
            alpha_rank=tuple(alpha_rank(means, alpha).tolist()),
            nash_average=None if mixture is None else tuple((means @ mixture).tolist()),
            nash_mixture=None if mixture is None else tuple(mixture.tolist()),
            alpha=alpha,
            deals=deals,
            seed=seed,
            versions=versions_of(entrants),
            memory_shortage=shortage,
        )
    if out is not None:
        files.write_json(Path(out, JSON_FILE), ranking.as_dict())
        draw_ranking(ranking, Path(out, PICTURE_FILE))
    return ranking


def _matrix(table: Floats) -> Matrix:
    return tuple(map(tuple, table.tolist()))
