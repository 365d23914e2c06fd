# Everything built lands in $(BUILD). DIR/cmd_VERB.c becomes wakechain-VERB; a folder's other
# sources become its library. V=1 shows the commands.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
CLANG ?= clang

ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(if $(WERROR),-Werror)
ALL_CPPFLAGS = -I. -isystem $(BUILD)/gen -D_GNU_SOURCE -DWAKECHAIN_VERSION='"$(VERSION)"' $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(CFLAGS)
ALL_LDFLAGS = -pthread -Wl,--as-needed $(CFLAGS) $(LDFLAGS)

Q := $(if $(V),,@)
say = $(if $(V),@mkdir -p $(@D),@mkdir -p $(@D) && printf '  %-5s %s\n' $(1) $@)
libs = $(shell $(PKG_CONFIG) $(PKG_CONFIG_FLAGS) --libs $(1))

# What each folder may include, and the system libraries that it brings. FOLDERS is in link order.
FOLDERS := collectors report explain cli collapse sources symbolize trace runtimes unwind elf capture base
USES_capture := base
USES_elf := base
USES_trace := base
USES_unwind := elf base
USES_runtimes := unwind elf base
USES_symbolize := trace elf capture base
USES_sources := trace capture base
USES_collapse := sources trace base
USES_explain := collapse sources trace base
USES_report := explain collapse sources trace base
USES_collectors := symbolize trace runtimes unwind elf capture base
USES_cli := capture base
LIBS_base = $(call libs,libzstd zlib) -lm
LIBS_elf = $(call libs,libelf)
LIBS_unwind = $(call libs,libdw libelf)
LIBS_symbolize = $(call libs,libdw libelf liblzma) -liberty
LIBS_collectors = $(call libs,libbpf)

sources = $(wildcard $(1)/*.c $(1)/*/*.c $(1)/*/*/*.c)
mains = $(wildcard $(1)/cmd_*.c $(1)/main.c)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
archives = $(foreach folder,$(1),$(BUILD)/obj/lib$(folder).a)
# A folder, those that it uses, and those that they use.
reached = $(1) $(foreach folder,$(1),$(call reached,$(USES_$(folder))))
linked = $(filter $(call reached,$(1)),$(FOLDERS))
system_libs = $(foreach folder,$(1),$(LIBS_$(folder)))
verb = $(subst _,-,$(patsubst cmd_%,-%,$(filter-out main,$(basename $(notdir $(1))))))
program = $(BUILD)/wakechain$(call verb,$(1))
programs = $(foreach folder,$(1),$(foreach main,$(call mains,$(folder)),$(call program,$(main))))

# `make offline` leaves out what needs clang and libbpf, and the symbolizer too if it lacks libraries.
ifeq ($(filter offline,$(MAKECMDGOALS)),offline)
CAN_SYMBOLIZE := $(shell printf '\043include <%s>\n' elfutils/libdw.h libiberty/demangle.h lzma.h \
	libdeflate.h | $(CC) $(CPPFLAGS) -E - >/dev/null 2>&1 && echo yes)
PROGRAMS := $(call programs,report explain cli collapse $(if $(CAN_SYMBOLIZE),symbolize))
else
PROGRAMS := $(call programs,$(FOLDERS))
endif

.PHONY: all offline clean
.DELETE_ON_ERROR:
.SECONDARY:
all offline: $(PROGRAMS)

$(BUILD)/obj/%.o: %.c Makefile
	$(call say,CC)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c $< -o $@

define library_rule
$(call archives,$(1)): $(call objects,$(filter-out $(call mains,$(1)),$(call sources,$(1))))
	$$(call say,AR)
	$$(Q)rm -f $$@ && $$(AR) rcs $$@ $$^
endef

define program_rule
$(call program,$(2)): $(call objects,$(2)) $(call archives,$(call linked,$(1)))
	$$(call say,LINK)
	$$(Q)$$(CC) $$(ALL_LDFLAGS) $$^ $$(call system_libs,$(call linked,$(1))) $$(LDLIBS) -o $$@
endef

$(foreach folder,$(FOLDERS),$(eval $(call library_rule,$(folder))) \
	$(foreach main,$(call mains,$(folder)),$(eval $(call program_rule,$(folder),$(main)))))

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
