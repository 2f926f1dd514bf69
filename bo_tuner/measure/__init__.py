"""From a trace to an outcome: `scorer.Scorer`. `monitor.Monitor` says when a running trial has ended."""
