.PHONY: demo test test-long soak fault-runs lint constants
CONSTANTS = src/pig_core/pig_core/constants.py
export BARN_ONLY = 0

demo:
	BARN_ONLY=once scripts/with-env pig-monitor run --demo

lint:
	scripts/with-env ruff check .
	scripts/with-env ruff format --check .
	scripts/with-env mypy
	scripts/with-env lint-imports --no-logo
	python3 scripts/write_constants.py | diff - $(CONSTANTS)

constants:
	python3 scripts/write_constants.py >$(CONSTANTS)

# One worker more than cores, since the system tests mostly wait.
test: lint
	scripts/with-env pytest -n 3 --dist loadfile

# The soak mostly waits, so the other tests run beside it.
test-long:
	scripts/with-env true
	$(MAKE) -j 2 --keep-going soak fault-runs

soak:
	scripts/with-env pytest -m soak -s tests/system/test_soak.py

fault-runs: test
	scripts/with-env pytest -m "long and not soak"
