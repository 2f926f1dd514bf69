PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

# A sourced ROS 2 brings rclpy, built against NumPy 1. Otherwise rclpy comes from wheels.
ifdef ROS_DISTRO
VENV_OPTIONS := --system-site-packages
EXTRAS := dev
CONSTRAINTS := constraints-jazzy.txt
else
EXTRAS := dev,ros,ros-dev
CONSTRAINTS := constraints.txt
endif
INSTALLED := $(VENV)/installed-$(or $(ROS_DISTRO),wheels)

# pip compiles nothing here, so without cached bytecode each node would compile every library at each start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint colcon venv

demo: $(INSTALLED)
	$(BIN)/bo-tuner run atrias_5d --out runs/demo --trials 4 --set simulation.samples=2000

test: $(INSTALLED)
	$(BIN)/python -m pytest -n 2 --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

colcon: $(INSTALLED)
	$(BIN)/python -m colcon build --paths .
	bash -c "source install/setup.bash && bo-tuner check atrias_5d --set simulation=null"

venv: $(INSTALLED)

$(INSTALLED): setup.py $(CONSTRAINTS)
	rm -f $(VENV)/installed-*
	$(PYTHON) -m venv $(VENV_OPTIONS) $(VENV)
	touch $(VENV)/COLCON_IGNORE
	@echo "Installing, which takes a few minutes. The log is $(VENV)/install.log"
	@($(BIN)/python -m pip install --upgrade pip && \
	  $(BIN)/python -m pip install --no-compile -c $(CONSTRAINTS) -e '.[$(EXTRAS)]') > $(VENV)/install.log 2>&1 \
	  || (tail -n 30 $(VENV)/install.log; exit 1)
	touch $@

include gazebo.mk
