# make install, uninstall and dist. docs/install.md describes them.
PREFIX ?= /usr/local
DIST   ?= dist

.PHONY: install uninstall dist

# The scripts read these from the environment, where no character needs quoting.
install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)
dist: export DIST := $(DIST)
dist: export GO := $(GO)

# GLIBC_SYSROOT holds an older C library to build against. Debian's compiler looks
# in its own lib folders before a sysroot's lib64, unless -B and -L say otherwise.
ifdef GLIBC_SYSROOT
sysroot := $(abspath $(GLIBC_SYSROOT))
ifeq ($(wildcard $(sysroot)/usr/include/features.h),)
$(error GLIBC_SYSROOT=$(GLIBC_SYSROOT) has no usr/include/features.h; docs/install.md says how to get a sysroot)
endif
export CGO_CFLAGS  := -O2 -g --sysroot=$(sysroot)
export CGO_LDFLAGS := -O2 -g --sysroot=$(sysroot) -B$(sysroot)/usr/lib64 -L$(sysroot)/usr/lib64 -L$(sysroot)/lib64
endif

install: all
	ci/packaging/install.sh

uninstall:
	ci/packaging/install.sh --remove

dist: all
	ci/packaging/dist.sh
