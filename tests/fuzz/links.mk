$(BUILD)/fuzz/links: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/links.c src/counters/serialize.c \
    $(addprefix src/capture/,capacity.c links.c live/router_advertisement.c) $(RULES_SOURCES)) $(BUILD)/obj/embedded.o
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm
