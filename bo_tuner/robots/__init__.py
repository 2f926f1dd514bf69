"""Robot models, their fidelities and their plants."""
