"""The methods of Rai et al. (2019) and Crebolder (2018) with their papers' settings, and a few yardsticks."""
