"""Fitting a simulator to the trials' traces, and proposing from it: `strategy.FittedAuto`. See docs/fitting.md."""
