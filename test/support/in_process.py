"""Saves starting a worker, in tests that are not about workers or about edited code."""

from bo_tuner.simulation.workers import Workers


def work_in_this_process(monkeypatch):
    monkeypatch.setattr(Workers, "call", lambda self, function, *arguments: function(*arguments))
    monkeypatch.setattr(Workers, "map", lambda self, function, tasks: (function(*task) for task in tasks))
