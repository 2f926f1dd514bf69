"""From a trace to steps, falls, features and costs."""
