"""Strategies, which propose trials: `registry.make_strategy`. This exports what they share, and loads no torch."""

from bo_tuner.optimize.coordinates import UNIT_VARIANCE, coordinates
from bo_tuner.optimize.history import History
from bo_tuner.optimize.proposal_context import BaseStrategy, ProposalContext
from bo_tuner.optimize.strategy import Observation, Problem, Proposal, Strategy
from bo_tuner.optimize.threads import one_thread
