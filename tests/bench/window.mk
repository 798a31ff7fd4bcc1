# The generator of the inputs of tests/bench/window.py.

bench-programs: $(BUILD)/tests/bench/window/generate
