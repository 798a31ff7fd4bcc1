$(BUILD)/fuzz/selection: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,$(sort tests/fuzz/selection.c src/ui/selection_parser.c src/base/time_text.c \
    $(addprefix src/query/,selection.c selection_text.c) $(addprefix src/packet/,bpf.c bpf_interpreter.c bpf_for_device.c tunnel_ports.c unwrap.c) \
    $(WIRESHARK_SOURCES) $(RULES_SOURCES))) $(BUILD)/obj/embedded.o
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm
