"""The `Seat` of a bot that runs in its own process. Nothing that comes back is trusted."""

from collections.abc import Callable

import numpy as np

from ferbl_agents.bots.faults import Faults
from ferbl_agents.bots.isolation.mailbox import Message, copy_states, requests
from ferbl_agents.bots.isolation.processes import BotProcess, Failure, IsolatedBot
from ferbl_agents.policies.baselines import surely
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import SOUND, Batch, normalise, redact_ends, redact_turns


class IsolatedSeat:
    """This is the `Seat` of an isolated bot, at the number `seat` of the rows `tables`."""

    def __init__(
        self, bot: IsolatedBot, batch: Batch, tables: Ints, seat: int, seed: int, faults: Faults
    ) -> None:
        self._bot, self._batch, self._faults = bot, batch, faults
        self._tables = np.sort(tables)
        self._batched, self._hears_results = bot.batched, "end_deal" in bot.hooks
        self._process = BotProcess(bot, seat, seed, faults.usage)
        self._ends: Array | None = None
        self._finished_deals = 0
        self._returns = self._rewards = np.zeros((len(tables), batch.rules.players))

    def probabilities(self, rows: Ints) -> Floats:
        legal = self._batch.legal[rows]
        masks = legal[:, None] >> np.arange(self._batch.rules.num_actions) & 1 == 1
        out = surely(masks.argmax(axis=1), masks.shape[1])
        for part in requests(len(rows)):
            settled = (
                0 if self._faults.retired else self._decide(rows[part], masks[part], out[part])
            )
            self._faults.forfeits += len(rows[part]) - settled
            self._faults.usage.moves += len(rows[part])
        return out

    def end_deal(self, rewards: Floats) -> None:
        matters = self._hears_results or self._batch.rules.deals > 1
        if self._faults.retired or self._batched or not matters:
            return
        self._ends = redact_ends(self._batch, self._tables)
        self._finished_deals += 1
        self._rewards = np.asarray(rewards[self._tables], np.float64)
        self._returns = self._returns + self._rewards
        for part in requests(len(self._tables) if self._hears_results else 0):
            self._post_tables(places := np.arange(len(self._tables))[part])
            done = 0
            while done < len(places) and not self._faults.retired:
                done, failure = self._run(Message.END_DEAL, done, len(places), 1)
                self._note_slowest(lambda: "in end_deal")
                if failure:
                    self._count(failure, lambda: "in end_deal")
                    done += 1

    def close(self) -> None:
        self._process.close()

    def _decide(self, rows: Ints, masks: Bools, out: Floats) -> int:
        """Put the bot's sound answers in `out`, and count the rows settled before it retired."""
        self._post_turns(rows)
        start, width = 0, len(rows)
        while start < len(rows) and not self._faults.retired:
            done, failure = self._run(Message.DECIDE, start, len(rows), width)
            self._note_slowest(self._slowest_call(rows, width))
            start += self._collect(rows, masks, out, slice(start, done))
            if failure and not self._faults.retired:
                self._count(failure, self._where(rows[done]))
                # A failed batch is a fault of its first move. The others are asked one by one.
                start, width = done + 1, 1
        return start

    def _post_turns(self, rows: Ints) -> None:
        box, count = self._process.box, len(rows)
        if self._batched:
            box.observations[:count], box.masks[:count] = self._batch.observe(rows)
            return
        copy_states(redact_turns(self._batch, rows), box.turns)
        self._post_tables(np.searchsorted(self._tables, rows))

    def _post_tables(self, places: Ints) -> None:
        box, count = self._process.box, len(places)
        box.tables[:count] = places
        if self._ends is not None:
            copy_states(self._ends.take(places), box.ends)
            box.rewards[:count], box.returns[:count] = self._rewards[places], self._returns[places]

    def _run(self, job: Message, start: int, count: int, width: int) -> tuple[int, Failure | None]:
        """Have the posted rows from `start` on handled. Return the row reached, and any failure."""
        control = self._process.box.control
        control.done, control.count, control.width, control.slowest = start, count, width, 0
        control.deal = self._finished_deals

        def reached() -> int:
            return min(max(int(control.done), start), count - 1)

        def check_budget() -> Failure | None:
            asked = min(reached() + (width if self._batched else 1), count)
            return self._budget_failure(0 if job == Message.END_DEAL else asked)

        if failure := self._process.start() or check_budget():
            return start, failure
        failure = self._process.ask(job, check_budget)
        return (reached(), failure) if failure else (count, None)

    def _budget_failure(self, under_way: int) -> Failure | None:
        """Return the failure if the bot has spent more than its moves have earned."""
        limits, usage = self._bot.limits, self._faults.usage
        moves = usage.moves + under_way
        if usage.seconds > usage.allowance:
            return Failure("the bot's time is up", placed=True, final=True)
        if limits.budget is None or usage.seconds <= limits.seconds + limits.budget * moves:
            return None
        message = (
            f"the bot ran out of its time budget of {limits.budget:g} s a move, "
            f"with {usage.seconds:.1f} s spent by move {moves:,}"
        )
        return Failure(message, placed=True, final=True)

    def _slowest_call(self, rows: Ints, width: int) -> Callable[[], str]:
        if self._batched:
            return lambda: f"for a batch of {width:,}"
        return self._where(rows[min(max(self._process.box.control.slowest_row, 0), len(rows) - 1)])

    def _note_slowest(self, where: Callable[[], str]) -> None:
        usage, seconds = self._faults.usage, self._process.box.control.slowest / 1e9
        if seconds > usage.slowest:
            usage.slowest, usage.slowest_spot = seconds, where()

    def _collect(self, rows: Ints, masks: Bools, out: Floats, part: slice) -> int:
        """Check the answers at `part`, and count those settled before the bot was retired."""
        rows, masks, out = rows[part], masks[part], out[part]
        box = self._process.box
        if self._batched or self._bot.is_program:
            answers = box.probabilities[part].copy()
        else:
            answers = (box.actions[part, None] == np.arange(masks.shape[1])).astype(float)
        start = 0
        while start < len(rows) and not self._faults.retired:
            sound, fault = normalise(answers[start:], masks[start:])
            stop = len(rows) if fault == SOUND else start + sound
            out[start:stop] = answers[start:stop]
            if stop == len(rows):
                return stop
            given = ", ".join(f"{chance:.6g}" for chance in answers[stop])
            legal = np.flatnonzero(masks[stop]).tolist()
            message = (
                f"the bot gave the unsound probabilities [{given}] on the legal actions {legal}"
            )
            self._count(Failure(message), self._where(rows[stop]))
            start = stop + 1
        return start

    def _where(self, row: int) -> Callable[[], str]:
        return lambda: f"for {self._batch.information_set(row)}"

    def _count(self, failure: Failure, where: Callable[[], str]) -> None:
        faults, most = self._faults, self._bot.limits.faults
        is_kept = not faults.first or (failure.traceback and not faults.traceback)
        worth_placing = is_kept and not failure.placed
        faults.add(failure.message + (f" {where()}" if worth_placing else ""), failure.traceback)
        if failure.final:
            faults.retire(failure.message)
        elif faults.count >= most:
            faults.retire(f"it reached the fault limit of {most:,}")
