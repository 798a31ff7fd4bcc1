# The traffic source of tests/bench/live.py.

bench-programs: $(BUILD)/tests/bench/live/sender
