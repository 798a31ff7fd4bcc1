$(BUILD)/fuzz/state: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,$(sort tests/fuzz/state.c $(RULES_SOURCES) src/packet/quic_keys.c \
    $(addprefix src/base/,interrupt.c parallel.c path.c task.c ticket_lock.c timing.c worker.c) \
    src/capture/capacity.c src/capture/links.c $(addprefix src/output/state/,format_1_services.c state_file.c state_paths.c) \
    $(DETECTOR_SOURCES) $(wildcard $(patsubst %,src/%/*.c,counters classify/names store)))) $(BUILD)/obj/embedded.o
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm
