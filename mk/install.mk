# install, uninstall, deb and static. See docs/install.md.

PREFIX ?= /usr/local
# Quoted for the shell. `wakechain` finds its verbs by this layout, so the tree can be moved.
DEST = '$(DESTDIR)$(PREFIX)'
LIBEXEC = $(DEST)/libexec/wakechain
MAN1 = $(DEST)/share/man/man1
DOC = $(DEST)/share/doc/wakechain
BASH_COMPLETION = $(DEST)/share/bash-completion/completions/wakechain
UNIT = $(DEST)/lib/systemd/system/wakechain-watch@.service
FLEET = $(DEST)/share/wakechain/fleet
ZSH_COMPLETION = $(DEST)/share/zsh/site-functions/_wakechain

BCC_TOOLS := offcputime offwaketime wakeuptime runqslower funclatency criticalstat
REPLACED := $(BCC_TOOLS) $(BCC_TOOLS:=-bpfcc) stackcollapse-perf.pl stackcollapse-perf-sched.awk
is_our_link = [ "$$(readlink $(1))" = wakechain ]

.PHONY: install uninstall deb static

# The pages are made in place, so that `sudo make install` leaves nothing of root's in the build.
install: $(PROGRAMS)
	$(Q)umask 022 && mkdir -p $(DEST)/bin $(LIBEXEC) $(MAN1) $(DOC)
	$(Q)install -m 755 $(BUILD)/wakechain $(DEST)/bin
	$(Q)install -m 755 $(filter-out $(BUILD)/wakechain,$^) $(LIBEXEC)
	$(Q)umask 022 && for program in $^; do \
		packaging/man-page $$program >$(MAN1)/$${program##*/}.1 || exit; done
	$(Q)for file in $(wildcard README.md docs/*.* docs/*/*.*); do \
		install -D -m 644 $$file $(DOC)/$$file || exit; done
	$(Q)install -D -m 644 packaging/wakechain.bash $(BASH_COMPLETION)
	$(Q)install -D -m 644 packaging/wakechain.zsh $(ZSH_COMPLETION)
	$(Q)umask 022 && mkdir -p $(DEST)/lib/systemd/system $(FLEET) && \
		sed 's|=/usr/local/|=$(PREFIX)/|' packaging/wakechain-watch@.service >$(UNIT)
	$(Q)install -m 644 packaging/fleet/*.sql $(FLEET)
	$(Q)install -m 755 packaging/fleet/load-clickhouse $(FLEET)
ifeq ($(OLD_NAMES),1)
	$(Q)cd $(DEST)/bin && for name in $(REPLACED); do \
		if [ ! -e $$name ] && [ ! -L $$name ]; then ln -s wakechain $$name || exit; fi; \
		$(call is_our_link,$$name) || echo "$$PWD/$$name is another program's; left as it is" >&2; \
	done
endif

uninstall:
	$(Q)for name in $(REPLACED); do \
		! $(call is_our_link,$(DEST)/bin/$$name) || rm $(DEST)/bin/$$name || exit; done
	$(Q)rm -f $(DEST)/bin/wakechain $(BASH_COMPLETION) $(ZSH_COMPLETION) $(UNIT) \
		$(foreach program,$(PROGRAMS),$(MAN1)/$(notdir $(program)).1)
	$(Q)rm -rf $(LIBEXEC) $(DOC) $(FLEET)

deb: $(PROGRAMS)
	$(Q)rm -rf $(BUILD)/deb
	$(Q)$(MAKE) --no-print-directory $(filter offline,$(MAKECMDGOALS)) install PREFIX=/usr \
		DESTDIR=$(BUILD)/deb/debian/wakechain
	$(Q)packaging/deb $(BUILD)/deb $(VERSION)

static: $(BUILD)/static/wakechain-record

$(BUILD)/static/wakechain-record: PKG_CONFIG_FLAGS = --static
$(BUILD)/static/wakechain-record: $(call objects,collectors/cmd_record.c packaging/static.c) \
		$(call archives,$(call linked,collectors)) packaging/static.ld
	$(call say,LINK)
	$(Q)$(CC) $(ALL_LDFLAGS) -static -s $^ -Wl,--wrap=dlopen -Wl,--start-group \
		$(call system_libs,$(call linked,collectors)) $(LDLIBS) -Wl,--end-group -o $@
