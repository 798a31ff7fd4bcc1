# Programs that tests/bench/against_rivals.c races against.

$(BUILD)/tests/bench/against_rivals: | $(BUILD)/tests/bench/rivals/tins_count

$(BUILD)/tests/bench/rivals/tins_count: tests/bench/rivals/tins_count.cpp
	@mkdir -p $(@D)
	@echo "c++ $<"
	@$(CXX) -O2 -Wall -Wextra -o $@ $< -ltins -lpcap
