$(BUILD)/fuzz/web_access: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/web_access.c src/app/web/access.c \
    $(BASE_SOURCES) src/base/lexer.c)
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm
