"""Variance reduction by AIVAT.

At each chance event, and each action drawn from known probabilities, the control variate gains the
estimated value of what came, less the mean value of what might have come. It has a mean of zero
whatever the estimates are, so poor ones cost only precision.

See Burch, Schmid, Moravčík, Morrill and Bowling (2018), "AIVAT: a new variance reduction technique
for agent evaluation in imperfect information games". Unlike the paper, this samples the cards that
might have come, and does not average over the hands that a player might have held.
"""
