"""The one Gaussian process, `exact.GaussianProcess`, and the models of cost and of falls that are built on it."""
