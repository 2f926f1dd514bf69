"""The default strategy, `strategy.Auto`. docs/auto.md has its models and their equations."""
