"""The demonstration shows who wins in a weak field, who is hard to beat, and who wins matches."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ferbl_agents import BUILT_IN, load
from ferbl_agents.adaptation.adaptive import ADAPTIVE
from ferbl_agents.bots.faults import BotLimits
from ferbl_agents.evaluation.result import Bounds, bounds_in_logs
from ferbl_agents.expert import EXPERT, has_expert
from ferbl_agents.expert.matches import InOtherMatches
from ferbl_agents.progress import progress_bar
from ferbl_agents.storage.files import make_folder, new_run_path
from ferbl_env.bots.contract import Player
from ferbl_env.core import checked_seed
from ferbl_env.errors import whole_number
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.threads import cores
from ferbl_experiments.tournaments.results import TournamentResult
from ferbl_experiments.tournaments.runner import tournament
from ferbl_experiments.tournaments.schedule import MAX_EPISODES, MIN_BLOCKS
from ferbl_experiments.tournaments.seatings import block_size
from ferbl_experiments.tournaments.standings import FEW_BLOCKS
from ferbl_experiments.training.assessment import quickly_bounded
from ferbl_experiments.training.runner import train

TOURNAMENT_FOLDER, MATCHES_FOLDER = "tournament", "matches"
BOUNDED = 3  # of the tournament's best, besides the learner and `expert`
SECONDS_EACH = 2.0  # of work for bounding one of them
MATCH_DEALS = 50  # unless the rules have matches of their own
MATCHES_SHARE = 1 / 9  # of the first tournament's deals, since `adaptive` is slow

_LEARNER = "ppo"
# No limit binds a built-in bot, but the schedule plays more tables at once if moves are quick.
_PACE = BotLimits(budget=4e-5)
_WORKERS = 2  # more would spend longer in starting than they save
_NAMED = 3  # the most agents that a finding names as perhaps the best


class Demo(NamedTuple):
    """This holds the results of the demonstration's three parts."""

    tournament: TournamentResult
    nash_conv_bounds: dict[str, Bounds]  # by agent, with the lowest first
    matches: TournamentResult | None  # None if they were left out
    folder: Path

    def findings(self) -> list[str]:
        """Return a sentence for each part, which claims only what the intervals show."""
        field = f"In the field that {_LEARNER} trained against, {_who_wins(self.tournament)}."
        if self.matches:
            last = f"In matches of {self.matches.rules.deals:,} deals, {_who_wins(self.matches)}."
        elif has_expert(self.tournament.rules):
            last = f"{ADAPTIVE} played no matches, since those need more --episodes."
        else:
            last = f"{ADAPTIVE} played no matches, since it is slow under rules without an expert."
        return [field, _who_is_hardest(self.nash_conv_bounds), last]


def run_demo(rules: Rules, steps: int, episodes: int, seed: int) -> Demo:
    """Train against the built-in agents, rank them all, bound the best, and play matches."""
    whole_number("steps", steps, 1)
    whole_number("episodes", episodes, 1, MAX_EPISODES)
    checked_seed(seed)
    make_folder(folder := new_run_path("demo"))
    expert = [EXPERT] * has_expert(rules)
    field = [*expert, *BUILT_IN]
    run = train(
        _LEARNER,
        rules,
        out=folder / _LEARNER,
        steps=steps,
        opponents=field,
        seed=seed,
        progress=True,
        assess_every=steps,  # only at the end, however slow the machine is
    )
    agents, out = [str(run.folder), *field], folder / TOURNAMENT_FOLDER
    result = tournament(agents, rules, episodes=episodes, seed=seed, out=out, progress=True)

    # The run's last assessment has already bounded the learner.
    bounds = {_LEARNER: bounds_in_logs(run.assessment)}
    best = [agent.name for agent in result.ranked[:BOUNDED]]
    bounds |= _bounded([name for name in field if name in (*best, *expert)], rules, seed)
    bounds = dict(sorted(bounds.items(), key=lambda each: each[1][0]))

    deals, out = round(result.episodes * rules.deals * MATCHES_SHARE), folder / MATCHES_FOLDER
    return Demo(result, bounds, play_matches(run.agent, field, rules, deals, seed, out), folder)


def play_matches(
    learner: Player, field: Sequence[str], rules: Rules, deals: int, seed: int, out: Path
) -> TournamentResult | None:
    """Enter `adaptive` with the learner and its field, in matches of at most `deals` in all.

    The result is None if so few deals make no tournament, or if the rules have no expert, since
    `adaptive` would then search in every deal.
    """
    game = rules if rules.deals > rules.players else rules.replace(deals=MATCH_DEALS)
    if game != rules:
        assert isinstance(learner, Agent)  # it has memory only if it trained in matches
        learner = InOtherMatches(game, learner, rules.deals)
    agents: dict[str, str | Player] = {ADAPTIVE: ADAPTIVE, _LEARNER: learner}
    agents |= {name: name for name in field}
    block = block_size(len(agents), rules.players)
    if (blocks := deals // (block * game.deals)) < MIN_BLOCKS or not has_expert(game):
        return None
    return tournament(
        agents,
        game,
        episodes=blocks * block,
        seed=seed,
        out=out,
        limits=_PACE,
        workers=min(cores(), _WORKERS),
        progress=True,
    )


def is_large_enough(result: TournamentResult) -> bool:
    """Return whether enough different cards were dealt for the intervals to be trusted.

    A block of matches counts once for each deal, since its mean already evens out rare big pots.
    """
    return result.blocks * result.rules.deals >= FEW_BLOCKS


def _bounded(names: Sequence[str], rules: Rules, seed: int) -> dict[str, Bounds]:
    bounds = {}
    with progress_bar("NashConv", True) as report:
        for done, name in enumerate(names):
            report(done / len(names), name)
            agent = load(name, rules)
            assert isinstance(agent, Agent)
            bounds[name] = quickly_bounded(agent, rules, seed, SECONDS_EACH).nash_conv_bounds
        report(1, "")
    return bounds


def _who_wins(result: TournamentResult) -> str:
    unbeaten = [agent.name for agent in result.ranked if agent.ranks and agent.ranks[0] == 1]
    if not is_large_enough(result) or len(unbeaten) > _NAMED:
        return "the data do not show who wins most"
    *others, last = unbeaten
    if others:
        return f"{', '.join(others)} or {last} wins most, and the data do not show which"
    return f"{last} wins most"


def _who_is_hardest(bounds: Mapping[str, Bounds]) -> str:
    if all(high is None for _, high in bounds.values()):
        return "Only lower bounds on NashConv are known in this game, so they rank nobody."
    (hardest, (_, high)), *others = bounds.items()
    if high is None or any(low <= high for _, (low, _) in others):
        return "The bounds on NashConv overlap, so they do not show who is the hardest to beat."
    return f"Of the {len(bounds)} that were measured, {hardest} is the hardest to beat."
