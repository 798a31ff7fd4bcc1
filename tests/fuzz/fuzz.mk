# make fuzz [ONLY=reader] [FUZZ_SECONDS=1200]    runs the libFuzzer targets; -j2 runs both at once
#
# The fuzzers and the thread-sanitized test compile the path from file to counters and nothing else.

FUZZ_CC ?= clang
FUZZ_SECONDS ?= 1200
FUZZ_TARGETS := $(or $(ONLY),$(basename $(notdir $(wildcard tests/fuzz/*.c))))
FUZZ_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
# The tests give BUILD as a whole path, so an object depends on its headers under both of its names.
SLIM_OPTIONS = $(C_OPTIONS) -I. -Itests -O1 -g -MMD -MP -MT $(abspath $@) -MT $(patsubst $(CURDIR)/%,%,$(abspath $@))
WIRESHARK_SOURCES := $(addprefix src/packet/,address.c local_networks.c mac_address.c wireshark_fields.c wireshark_filter.c)
BASE_SOURCES := $(addprefix src/base/,clocks.c error.c memory.c text.c thread.c)
READER_SOURCES := $(WIRESHARK_SOURCES) $(BASE_SOURCES) $(addprefix src/base/,timing.c interrupt.c) $(wildcard src/capture/file/*.c) \
    src/packet/bpf.c src/packet/bpf_interpreter.c src/packet/bpf_for_device.c src/packet/unwrap.c $(addprefix src/capture/,capacity.c links.c source.c) src/counters/serialize.c \
    $(addprefix tests/support/,pcap_builder.c reader_output.c)
# These need $(BUILD)/obj/embedded.o.
RULES_SOURCES := $(addprefix src/packet/,address.c address_cells.c enum_names.c local_networks.c mac_address.c rules.c services.c) \
    src/packet/plain_headers.c $(BASE_SOURCES) $(addprefix src/base/,assets.c lexer.c)
DETECTOR_SOURCES := $(filter-out %/alert_query.c %/alert_details.c,$(wildcard src/detect/*.c)) src/base/buffer_pool.c src/base/path.c
WALL_SOURCES := $(wildcard src/remote/wall*.c src/remote/broker*.c) $(addprefix src/remote/,credentials.c message.c record.c) \
    $(addprefix src/query/,probe_counts.c selection.c)
COUNTING_SOURCES := $(sort $(WALL_SOURCES) $(READER_SOURCES) $(RULES_SOURCES) $(addprefix src/base/,no_cuda.c parallel.c progress.c task.c ticket_lock.c time_text.c worker.c) \
    $(addprefix src/packet/,batch_consumers.c header_block.c quic_keys.c) src/query/packet_ring.c $(DETECTOR_SOURCES) \
    $(wildcard $(patsubst %,src/%/*.c,counters classify classify/names store pipeline playback)) \
    $(addprefix tests/support/,irregular_capture.c measure.c model_hash.c totals.c traffic.c))

$(BUILD)/fuzz/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "$(FUZZ_CC) $<"
	@$(FUZZ_CC) $(SLIM_OPTIONS) $(FUZZ_SANITIZE) $(if $(filter tests/support/%,$<),,-fsanitize=fuzzer-no-link) -c -o $@ $<

$(BUILD)/fuzz/decoder: $(addprefix $(BUILD)/fuzz/obj/,tests/fuzz/decoder.o src/packet/tunnel_ports.o src/packet/unwrap.o \
    $(RULES_SOURCES:.c=.o)) $(BUILD)/obj/embedded.o
$(BUILD)/fuzz/reader: $(patsubst %.c,$(BUILD)/fuzz/obj/%.o,tests/fuzz/reader.c $(READER_SOURCES))
$(BUILD)/fuzz/decoder $(BUILD)/fuzz/reader:
	@$(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm

$(BUILD)/races/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "$(FUZZ_CC) $<"
	@$(FUZZ_CC) $(SLIM_OPTIONS) -fsanitize=thread -c -o $@ $<

# ThreadSanitizer slows the making of each answer's tables some twenty times.
$(BUILD)/races/obj/tests/support/selection_cases.o: SLIM_OPTIONS += -DROUNDS=8
$(BUILD)/races/selected_model: $(patsubst %.c,$(BUILD)/races/obj/%.o,$(filter-out %/packet_ring.c,$(wildcard src/query/*.c)) \
    src/base/draft.c src/capture/writer.c src/packet/kept_run.c src/packet/tunnel_ports.c \
    $(addprefix tests/support/,bpf_programs.c failing_query_device.c host_traffic.c plain_query_device.c query_device_cases.c selection_cases.c))
$(BUILD)/races/file_parallel $(BUILD)/races/pipeline $(BUILD)/races/selected_model: $(BUILD)/races/%: $(BUILD)/races/obj/tests/unit/%.o \
    $(patsubst %.c,$(BUILD)/races/obj/%.o,$(COUNTING_SOURCES)) $(BUILD)/obj/embedded.o
	@$(FUZZ_CC) -fsanitize=thread -o $@ $^ -Wl,--as-needed $(LIBRARY_LIBS) -lm -lcmocka

.PHONY: fuzz fuzz-seeds
fuzz: $(addprefix fuzz-run-,$(FUZZ_TARGETS))

fuzz-seeds:
	@tests/fuzz/seeds.py $(BUILD)/fuzz/corpus

# The reader's warnings about its input are closed off; the sanitizers keep their own standard error.
# A zstd or xz header may ask for a window of gigabytes, which stays untouched.
fuzz-run-%: $(BUILD)/fuzz/% fuzz-seeds
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=60 -malloc_limit_mb=8192 -close_fd_mask=2 \
	    -artifact_prefix=$<- $(BUILD)/fuzz/corpus/$*

-include $(wildcard $(foreach kind,fuzz races,$(addprefix $(BUILD)/$(kind)/obj/,*/*/*.d */*/*/*.d)))
