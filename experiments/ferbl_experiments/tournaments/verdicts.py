"""What the standings show, in the sentences that the terminal and the report share."""

from ferbl_experiments.tournaments.standings import Standings


def separation(result: Standings) -> str | None:
    """Say which agents the data tell apart. Every rank that it names agrees with `differences`."""
    if not (pairs := len(result.differences)):
        return None
    clear = sum(difference.separated for difference in result.differences)
    if clear == pairs:
        return "The data separate every pair of agents."
    spans = [f"ranks {a} {'and' if b == a + 1 else 'to'} {b}" for a, b in result.ties]
    counted = f"The data separate {clear:,} of the {pairs:,} pairs of agents." * (pairs > 1)
    return f"{counted} The data cannot separate {'; '.join(spans)}.".strip() if spans else counted
