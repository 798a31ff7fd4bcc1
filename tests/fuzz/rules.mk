$(BUILD)/fuzz/rules: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/rules.c $(RULES_SOURCES)) $(BUILD)/obj/embedded.o
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -lm
