"""Subtracting luck from results, as AIVAT does.

At each chance event, luck is the estimated value of what came, less the mean value of what might
have come. That has a mean of zero whatever the estimates are, so poor ones cost only precision.
"""
