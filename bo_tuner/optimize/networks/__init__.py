"""Small networks that are learnt once from a simulation table, and cached."""
