"""A study's `SimulationTable`, simulated and cached or read from the user's file: `source.simulation_table`."""
