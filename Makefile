# make              build/portglow, with CUDA where nvcc is found
# make emu=1        build/emu/portglow, CPU back end only
# make dbg=1        build/dbg/portglow, for gdb and cuda-gdb; combines with emu=1
# make san=thread   build/thread/portglow under a sanitizer (or san=address), CPU only
# make demo | test | bench | lint | pictures | install | deb | clean

# Where PATH has no nvcc, as under sudo, the last build's serves, so that `sudo make install` keeps CUDA.
LAST_NVCC = $(filter %/nvcc,$(file <$(BUILD)/settings))
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard $(LAST_NVCC) /usr/local/cuda/bin/nvcc))
CFLAGS ?= $(if $(dbg),-O0 -g3,-O2 -g)
NVCCFLAGS ?= $(if $(dbg),-g -G,-O3 -lineinfo)
# The first of each generation that this nvcc knows, from 7.5: the others of a generation run its machine code.
CUDA_ARCHS ?= $(shell $(NVCC) --list-gpu-code | sed -n 's/^sm_\([0-9]*\)$$/\1/p' | sort -n | \
    awk '$$1 >= 75 && !seen[int($$1 / 10)]++')

BUILD ?= build$(if $(san),/$(san),$(if $(dbg),/dbg,$(if $(emu),/emu)))
CUDA := $(if $(emu)$(san),,$(NVCC))

LIBRARIES := libpcap libcap glew egl x11 xrandr xscrnsaver freetype2 fontconfig libpng \
    jansson libmicrohttpd libdivsufsort zlib libzstd liblz4 liblzma libsystemd libcrypto libnats
# Expanded on first use, which is after `make demo` or `make test` has installed the packages.
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES))))$(LIBRARY_CFLAGS)
# libbz2 and freeglut 2.8 have no pkg-config file.
LIBRARY_LIBS = $(eval LIBRARY_LIBS := -lglut -lbz2 $(shell pkg-config --libs $(LIBRARIES)))$(LIBRARY_LIBS)

SANITIZE := $(if $(san),-fsanitize=$(san)$(if $(filter address,$(san)), -fsanitize=undefined) -fno-sanitize-recover=all)
WARNINGS := -Wall -Wextra -Wconversion -Wshadow
C_OPTIONS = -std=c11 -D_GNU_SOURCE -Iinclude -pthread $(LIBRARY_CFLAGS) $(CPPFLAGS)
LINK_OPTIONS = -pthread $(SANITIZE) $(LDFLAGS) -Wl,--as-needed $(LIBRARY_LIBS) $(CUDA_LIBS) -lm $(LDLIBS)

# A file named no_cuda.c stands in for kernels in a build without CUDA.
HOST_SOURCES := $(wildcard src/*/*.c src/*/*/*.c)
ifneq ($(CUDA),)
ARCHS := $(CUDA_ARCHS)
# The last PTX is for later GPUs. The first is for Jetson boards, which run no other GPU's machine code.
CUDA_OPTIONS := -Iinclude --threads 0 -Xcompiler -Wall,-Wextra,-fno-exceptions \
    $(foreach arch,$(ARCHS),-gencode arch=compute_$(arch),code=sm_$(arch)) \
    $(foreach arch,$(sort $(firstword $(ARCHS)) $(lastword $(ARCHS))),-gencode arch=compute_$(arch),code=compute_$(arch))
CUDA_HOME := $(abspath $(dir $(realpath $(CUDA)))..)
# The runtime is linked statically and the driver not at all, so the binary starts on any machine.
CUDA_LIBS := -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib -lcudart_static -lstdc++ -ldl -lrt
SOURCES := $(filter-out %no_cuda.c,$(HOST_SOURCES)) $(wildcard kernels/*.cu)
else
SOURCES := $(HOST_SOURCES)
endif

objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
# src/tools holds programs that the build runs, such as the one that writes the manual page.
CORE_SOURCES := $(filter-out src/app/main.c src/tools/%,$(SOURCES))
EMBEDDED := $(wildcard shaders/* assets/*.txt assets/*.srt assets/*.script assets/web/*)
CORE := $(BUILD)/libportglow.a
PROGRAM := $(BUILD)/portglow

.PHONY: all demo clean FORCE
.SECONDARY:
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory --no-builtin-rules
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

all: $(PROGRAM)
	@$(if $(CUDA)$(emu)$(san),:,echo 'nvcc was not found, so $(PROGRAM) has the CPU back end only.')

$(PROGRAM): $(call objects,src/app/main.c) $(CORE)
	$(CC) -o $@ $^ $(LINK_OPTIONS)

$(CORE): $(call objects,$(CORE_SOURCES)) $(BUILD)/obj/embedded.o $(BUILD)/members
	@rm -f $@
	@$(AR) rcs $@ $(filter %.o,$^)

$(BUILD)/obj/%.c.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CC) $(C_OPTIONS) $(WARNINGS) $(SANITIZE) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%.cu.o: %.cu $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "nvcc $<"
	@$(CUDA) $(CUDA_OPTIONS) $(NVCCFLAGS) -MMD -MP -MF $(@:.o=.d) -c -o $@ $<

# Each file as its path and its text, both ended by NUL; an empty path ends the list. See src/base/assets.c.
$(BUILD)/obj/embedded.o: $(EMBEDDED) $(BUILD)/members
	@mkdir -p $(@D)
	@printf '%s\n' '.section .rodata' '.global pg_embedded' 'pg_embedded:' \
	    $(foreach file,$(EMBEDDED),'.asciz "$(file)"' '.incbin "$(file)"' '.byte 0') \
	    '.byte 0' '.section .note.GNU-stack,"",%progbits' | $(CC) -x assembler -c -o $@ -

# These two change only when their text does, so a new flag or a removed file rebuilds what it should.
record = mkdir -p $(@D); echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@
$(BUILD)/settings: FORCE
	@pkg-config --exists $(LIBRARIES) || { echo 'Libraries are missing: run .ci/packages build' >&2; exit 1; }
	@$(call record,$(CC) $(CPPFLAGS) $(CFLAGS) $(CUDA) $(ARCHS) $(NVCCFLAGS))
$(BUILD)/members: FORCE
	@$(call record,$(CORE_SOURCES) $(EMBEDDED))

demo:
	@.ci/packages build run
	@$(MAKE) $(JOBS) all
	@if [ -n "$$DISPLAY" ]; then $(PROGRAM) --demo; else \
	    $(PROGRAM) --demo --duration 50 --screenshot $(BUILD)/demo.png && \
	    echo "There is no display, so here is a picture of the demo: $(abspath $(BUILD))/demo.png"; fi

clean:
	rm -rf build

include $(wildcard tests/*.mk tests/*/*.mk docs/*.mk assets/*/*.mk)
-include $(wildcard $(addprefix $(BUILD)/obj/,*/*.d */*/*.d */*/*/*.d))
