# `make pictures` redraws the pictures in docs/views.md, and the README's animation, from the demo.

PICTURE_overview := --view overview --duration 14
PICTURE_ports := --view ports --side both --layout hilbert --duration 48
PICTURE_lengths := --view lengths --duration 90
PICTURE_waterfall := --view waterfall --duration 60
PICTURE_protocols := --view protocols --theme light --duration 110
PICTURE_hosts := --view hosts --unit bits --duration 14
PICTURE_matches := --view matches --duration 75 --match porta1-logim --match UpdateAgent/2.0 --errors 2 --show-payload
PICTURE_unusual := --view unusual --duration 90
PICTURE_alerts := --view alerts --duration 90
PICTURE_links := --view links --duration 90 --capacity 100M
PICTURE_addresses := --view addresses --duration 90
VIEW_PICTURES := $(patsubst %,docs/pictures/%.png,overview ports lengths waterfall protocols hosts matches unusual alerts links addresses)

.PHONY: pictures
pictures: $(VIEW_PICTURES) docs/pictures/summary.png docs/pictures/tour.gif

$(VIEW_PICTURES): docs/pictures/%.png: $(PROGRAM) FORCE
	@mkdir -p $(@D)
	$(PROGRAM) --demo --no-tour --size 1280x720 $(PICTURE_$*) --screenshot $@

# The demo as a file, so that it has an end.
docs/pictures/summary.png: $(PROGRAM) FORCE
	$(PROGRAM) --demo --duration 100 --write $(BUILD)/office.pcap --report text >/dev/null
	$(PROGRAM) $(BUILD)/office.pcap --size 1280x720 --screenshot $@
	rm $(BUILD)/office.pcap

# Keep it under 3 MB.
docs/pictures/tour.gif: $(PROGRAM) FORCE
	$(PROGRAM) --demo --speed 6 --fps 5 --size 896x504 --video $@
