.PHONY: demo test test-long lint

demo:
	BARN_ONLY=1 scripts/with-env pig-monitor run --demo

lint:
	scripts/with-env ruff check .
	scripts/with-env ruff format --check .
	scripts/with-env mypy

test: lint
	scripts/with-env pytest -n 2 --dist loadfile

test-long: test
	scripts/with-env pytest -m long
