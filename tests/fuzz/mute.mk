$(BUILD)/fuzz/mute: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/mute.c src/detect/mute.c src/detect/alert.c $(RULES_SOURCES)) \
    $(BUILD)/obj/embedded.o
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm
