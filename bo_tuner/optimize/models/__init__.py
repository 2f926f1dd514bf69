"""The models behind `auto` and the recommendation. They run on NumPy; torch only trains networks."""
