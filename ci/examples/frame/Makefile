PREFIX ?= /usr/local
CFLAGS ?= -O2 -Wall -Wextra

all: frame_bench

libframe.so: frame.c frame.h
	$(CC) $(CFLAGS) -shared -fPIC -o $@ frame.c

frame_bench: frame_bench.c frame.h libframe.so
	$(CC) $(CFLAGS) -o $@ frame_bench.c -L. -lframe -Wl,-rpath,$(PREFIX)/lib

install: all
	install -D frame_bench $(PREFIX)/bin/frame_bench
	install -D libframe.so $(PREFIX)/lib/libframe.so

clean:
	rm -f frame_bench libframe.so

.PHONY: all install clean
