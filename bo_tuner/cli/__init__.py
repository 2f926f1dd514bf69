"""The bo-tuner command."""
