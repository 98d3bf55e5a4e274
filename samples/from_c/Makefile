# A C program that calls Kelvin. `make` builds it, and `make longest-pgo` builds it with a profile of its Kelvin part.

KELVIN ?= kelvin
CFLAGS ?= -O2 -Wall -Wextra
LDLIBS = -lm -lpthread

# --depfile lists what each object imports, so that `make` knows when to rebuild it.
KELVIN_OBJECT = $(KELVIN) build $< --emit obj -o $@ --depfile $(@:.o=.d)

longest: main.o collatz.o libkelvin.a
	$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

longest-%: main.o collatz-%.o libkelvin.a
	$(CC) $(LDFLAGS) $^ $(LDLIBS) -o $@

libkelvin.a:
	$(KELVIN) build --emit runtime -o $@

collatz.o: collatz.kel
	$(KELVIN_OBJECT)

collatz-counting.o: collatz.kel
	$(KELVIN_OBJECT) --profile-generate=collatz.kprof

collatz.kprof: longest-counting
	$(RM) $@
	./longest-counting

collatz-pgo.o: collatz.kel collatz.kprof
	$(KELVIN_OBJECT) --profile-use collatz.kprof

clean:
	$(RM) longest longest-* *.o *.d *.kprof libkelvin.a

.PHONY: clean
.DELETE_ON_ERROR:
-include $(wildcard *.d)
