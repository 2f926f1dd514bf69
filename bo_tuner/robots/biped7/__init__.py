"""The planar seven-link human model of Geyer and Herr (2010)."""
