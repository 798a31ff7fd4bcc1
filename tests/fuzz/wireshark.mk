$(BUILD)/fuzz/wireshark: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/wireshark.c $(WIRESHARK_SOURCES) \
    $(BASE_SOURCES))
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -lpcap -lm
