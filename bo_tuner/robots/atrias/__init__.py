"""ATRIAS, the series-elastic biped of Rai et al. (2019), on its boom."""
