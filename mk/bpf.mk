# bpf/FOLDER/NAME.bpf.c becomes <NAME.skel.h>, which holds the object code.

# Ubuntu's bpftool is a wrapper that fails unless the running kernel's own tools are installed.
BPFTOOL ?= $(shell for tool in bpftool /usr/sbin/bpftool /usr/lib/linux-tools/*/bpftool; do \
	$$tool version >/dev/null 2>&1 && echo $$tool && exit; done; echo bpftool)
BPF_SOURCES := $(wildcard bpf/*/*.bpf.c)
SKELETONS := $(patsubst %.bpf.c,$(BUILD)/gen/%.skel.h,$(notdir $(BPF_SOURCES)))
vpath %.bpf.c $(sort $(dir $(BPF_SOURCES)))
BPF_CFLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -I. -Wall -Wextra $(if $(WERROR),-Werror) \
	-fdebug-prefix-map=$(CURDIR)=. -D__TARGET_ARCH_$(if $(filter aarch64,$(ARCH)),arm64,x86)

$(BUILD)/obj/bpf/%.bpf.o: %.bpf.c
	$(call say,BPF)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/gen/%.skel.h: $(BUILD)/obj/bpf/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@

$(call objects,$(call sources,collectors)): | $(SKELETONS)

.PHONY: bpf-objects
bpf-objects: $(patsubst %.c,$(BUILD)/obj/bpf/%.o,$(notdir $(BPF_SOURCES)))
