# `make gazebo` installs Gazebo Harmonic from conda-forge into .gazebo (3 GB), where `backend: gazebo` finds it.
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)

.PHONY: gazebo
gazebo: .gazebo/bin/gz

.gazebo/bin/gz:
	@test -n "$(CONDA)" || { echo "make gazebo needs micromamba, mamba or conda on the PATH" >&2; exit 2; }
	$(CONDA) create --yes --prefix "$(CURDIR)/.gazebo" --override-channels --channel conda-forge \
		python=3.11 gz-sim8 gz-sim8-python gz-math7-python
	touch .gazebo/COLCON_IGNORE
