# make install, uninstall and dist. docs/install.md describes them.
PREFIX ?= /usr/local
DIST   ?= dist

.PHONY: install uninstall dist

# The scripts read these from the environment, where no character needs quoting.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)
dist: export DIST := $(DIST)
dist: export GO := $(GO)

install: all
	ci/packaging/install.sh

uninstall:
	ci/packaging/install.sh --remove

dist: all
	ci/packaging/dist.sh
