# Every tests/unit/*.c and tests/gpu/*.c is a cmocka program, and every tests/bench/*.c or *.cu a benchmark.
# The end-to-end tests run any tests/e2e/*.c. All of them link tests/support/*.c.
# tests/run finds what was built and needs nothing else from the build.

TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c tests/gpu/*.c tests/e2e/*.c))
BENCH_PROGRAMS := $(addprefix $(BUILD)/,$(basename $(wildcard tests/bench/*.c $(if $(CUDA),tests/bench/*.cu))))
SUPPORT := $(BUILD)/libsupport.a

$(BUILD)/obj/tests/%: WARNINGS := -Wall -Wextra -Wno-missing-field-initializers
$(BUILD)/obj/tests/%: private C_OPTIONS += -I. -Itests
$(BUILD)/obj/tests/%: CUDA_OPTIONS += -I. -Itests

$(SUPPORT): $(call objects,$(filter-out $(if $(CUDA),%no_cuda.c,%.cu),$(wildcard tests/support/*.c tests/support/*.cu)))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.c.o $(SUPPORT) $(CORE)
	@mkdir -p $(@D)
	@$(CC) -o $@ $^ $(LINK_OPTIONS) -lcmocka

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.cu.o $(SUPPORT) $(CORE)
	@mkdir -p $(@D)
	@$(CC) -o $@ $^ $(LINK_OPTIONS)

ifeq ($(san),address)
$(PROGRAM) $(TEST_PROGRAMS): $(call objects,tests/support/address_sanitizer/mesa_leaks.c)
endif

.PHONY: test test-programs bench bench-programs lint

test-programs: $(PROGRAM) $(TEST_PROGRAMS)
bench-programs: $(PROGRAM) $(BENCH_PROGRAMS)

test:
	@.ci/packages build run test
	@$(MAKE) $(JOBS) test-programs
	@tests/run $(BUILD) $(ONLY)

bench:
	@.ci/packages build run bench
	@$(MAKE) $(JOBS) bench-programs
	@tests/bench/run $(BUILD) $(ONLY)

lint:
	@C_OPTIONS='$(C_OPTIONS)' WARNINGS='$(WARNINGS)' NVCC='$(NVCC)' .ci/lint $(FILES)
