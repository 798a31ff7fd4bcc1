$(BUILD)/fuzz/wireshark: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/wireshark.c $(WIRESHARK_SOURCES) \
    $(addprefix src/base/,base.c memory.c text.c))
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -lpcap -lm
