"""Means of independent samples, with their intervals."""

from dataclasses import dataclass

import numpy as np

from ferbl_env.arrays import Floats

Interval = tuple[float, float]


@dataclass
class RunningMean:
    """The mean and spread of rows [n, columns] that arrive in batches, in constant memory."""

    count: int
    mean: Floats
    squares: Floats  # of the deviations from the mean, summed

    @classmethod
    def empty(cls, columns: int) -> "RunningMean":
        return cls(0, np.zeros(columns), np.zeros(columns))

    def add(self, rows: Floats) -> None:
        mean, total = rows.mean(axis=0), self.count + len(rows)
        shift = mean - self.mean
        self.squares += (
            np.square(rows - mean).sum(axis=0) + shift**2 * self.count * len(rows) / total
        )
        self.mean += shift * len(rows) / total
        self.count = total

    @property
    def margins(self) -> Floats:
        """Half the width of each column's 95% interval, by Student's t."""
        from scipy.special import stdtrit  # slow to import

        error = np.sqrt(self.squares / (self.count - 1) / self.count)
        return np.asarray(stdtrit(self.count - 1, 0.975) * error)

    def intervals(self) -> tuple[Interval, ...]:
        lows, highs = self.mean - self.margins, self.mean + self.margins
        return tuple(zip(lows.tolist(), highs.tolist(), strict=True))
