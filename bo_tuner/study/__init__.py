"""Ask and tell (`study.Study`), the store, and rehearsal."""
