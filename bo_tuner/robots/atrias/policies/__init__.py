"""The policies for ATRIAS. They read the `sensed` record of robots/atrias/signals.py."""
