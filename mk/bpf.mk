# bpf/NAME.bpf.c becomes <NAME.skel.h>, which holds the object code.

BPF_SOURCES := $(wildcard bpf/*.bpf.c)
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/gen/%.skel.h,$(BPF_SOURCES))
BPF_CFLAGS = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -I. -Wall -Wextra $(if $(WERROR),-Werror) \
	-fdebug-prefix-map=$(CURDIR)=. -D__TARGET_ARCH_$(if $(filter aarch64,$(ARCH)),arm64,x86)

$(BUILD)/obj/bpf/%.bpf.o: bpf/%.bpf.c
	$(call say,BPF)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c $< -o $@.full
	$(Q)$(BPFTOOL) gen object $@ $@.full

$(BUILD)/gen/%.skel.h: $(BUILD)/obj/bpf/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@

$(call objects,$(call sources,collectors)): | $(SKELETONS)
