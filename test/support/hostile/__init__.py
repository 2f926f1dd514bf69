"""The real supervisor, guard and `restore` in a seeded world that does its worst, under the rules of a trial."""
