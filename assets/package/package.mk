# make install [PREFIX=/usr/local] [DESTDIR=...], make uninstall, and make deb, which leaves its package in the build.

PREFIX ?= /usr/local
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),,$(PREFIX))/etc
MANUAL := $(BUILD)/portglow.1
COMPLETION := $(BUILD)/portglow.bash

.PHONY: install uninstall deb

# Built with the program, so that `sudo make install` has nothing left to compile.
all test-programs: $(MANUAL) $(COMPLETION)

$(BUILD)/tools/%: $(BUILD)/obj/src/tools/%.c.o $(CORE)
	@mkdir -p $(@D)
	@$(CC) -o $@ $^ $(LINK_OPTIONS)

$(MANUAL): $(BUILD)/tools/manual
	@$< >$@
$(COMPLETION): $(BUILD)/tools/completion
	@$< >$@

install deb: $(PROGRAM) $(MANUAL) $(COMPLETION)

install uninstall:
	@assets/package/install $@ '$(BUILD)' '$(DESTDIR)' '$(PREFIX)' '$(SYSCONFDIR)'

deb:
	@assets/package/make-deb '$(BUILD)'
