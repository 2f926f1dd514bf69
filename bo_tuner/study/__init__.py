"""Ask and tell, the store, and rehearsal."""
