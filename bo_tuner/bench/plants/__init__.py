"""Small plants that are not bipeds, each with simulators that are wrong in different ways."""
