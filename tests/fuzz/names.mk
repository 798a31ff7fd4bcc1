NAMES_SOURCES := $(wildcard src/classify/names/*.c) $(addprefix src/packet/,address.c plain_headers.c quic_keys.c tunnel_ports.c) \
    $(BASE_SOURCES)

$(addprefix $(BUILD)/fuzz/,tls http quic google_quic dns dhcp names): $(BUILD)/fuzz/%: $(BUILD)/fuzz/obj/tests/fuzz/%.o \
    $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,$(NAMES_SOURCES))
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm

$(BUILD)/races/names: $(patsubst %.c,$(BUILD)/races/obj/%.o,tests/unit/names.c tests/support/named_traffic.c \
    src/capture/demo/payloads.c $(NAMES_SOURCES))
	@$(FUZZ_CC) -fsanitize=thread -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm -lcmocka
