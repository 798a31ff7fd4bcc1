# Programs that tests/bench/process.c races against.

$(BUILD)/tests/bench/process: | $(BUILD)/tests/bench/rivals/tins_count

$(BUILD)/tests/bench/rivals/tins_count: tests/bench/rivals/tins_count.cpp
	@mkdir -p $(@D)
	@echo "c++ $<"
	@$(CXX) -O2 -Wall -Wextra -o $@ $< -ltins -lpcap
