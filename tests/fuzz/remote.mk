$(BUILD)/fuzz/message: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/message.c src/remote/backlog.c \
    $(filter-out src/playback/% src/pipeline/% tests/%,$(COUNTING_SOURCES))) $(BUILD)/obj/embedded.o
$(BUILD)/fuzz/credentials: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/credentials.c src/remote/credentials.c \
    $(BASE_SOURCES) src/base/lexer.c)
$(BUILD)/fuzz/message $(BUILD)/fuzz/credentials:
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm
