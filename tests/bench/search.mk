# Hyperscan and edlib are linked statically, so that the benchmark also runs where they are not installed.

$(BUILD)/tests/bench/search: $(call objects,tests/bench/search.c tests/bench/rivals/search_rivals.c) \
    $(SUPPORT) $(CORE)
	@mkdir -p $(@D)
	@$(CC) -o $@ $^ -l:libhs.a -l:libedlib.a -lstdc++ $(LINK_OPTIONS)
