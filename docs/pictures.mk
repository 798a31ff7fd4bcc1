# `make pictures` redraws the pictures in docs/views.md from the demo.

PICTURE_overview := --view overview --duration 30
PICTURE_ports := --view ports --side both --layout hilbert --duration 48
PICTURE_lengths := --view lengths --duration 90
PICTURE_waterfall := --view waterfall --duration 60
PICTURE_protocols := --view protocols --theme light --duration 110
VIEW_PICTURES := $(patsubst %,docs/pictures/%.png,overview ports lengths waterfall protocols)

.PHONY: pictures
pictures: $(VIEW_PICTURES)

$(VIEW_PICTURES): docs/pictures/%.png: $(PROGRAM) FORCE
	@mkdir -p $(@D)
	$(PROGRAM) --demo --no-tour --size 1280x720 $(PICTURE_$*) --screenshot $@
