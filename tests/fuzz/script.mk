# The commands that a script names bring in most of the program, of which only the parsers are instrumented.
SCRIPT_PARSERS := src/base/lexer.c src/base/text.c src/playback/time_set.c \
    $(addprefix src/ui/,captions.c commands/commands.c moment.c running_time.c script.c)
$(BUILD)/fuzz/script: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/script.c $(SCRIPT_PARSERS)) \
    $(patsubst %.c,$(BUILD)/fuzz/plain/%.o,$(filter-out $(SCRIPT_PARSERS) src/app/% src/output/% src/tools/%,$(HOST_SOURCES))) \
    $(BUILD)/obj/embedded.o
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -pthread -Wl,--as-needed $(LIBRARY_LIBS) -lm

$(BUILD)/fuzz/plain/%.o: %.c
	@mkdir -p $(@D)
	@$(FUZZ_CC) $(SLIM_OPTIONS) -O0 -g0 -c -o $@ $<

-include $(wildcard $(addprefix $(BUILD)/fuzz/plain/,*/*/*.d */*/*/*.d))
