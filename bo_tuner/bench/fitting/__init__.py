"""Tasks whose trials give traces, to which `auto` fits a simulator."""
