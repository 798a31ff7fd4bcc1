$(BUILD)/fuzz/merged_frame: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/merged_frame.c \
    $(addprefix src/capture/live/,merged_frame.c duplicates.c) $(wildcard src/packet/tunnel_ports.c) \
    $(BASE_SOURCES))
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm
