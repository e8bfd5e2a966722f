# Shortcuts over CMake. Each installs the Debian packages that it lacks.

BUILD_PACKAGES = gcc libc6-dev make cmake libyajl-dev
JVM_PACKAGES = openjdk-17-jdk-headless libzip-dev zlib1g-dev
NODE_PACKAGES = $(if $(shell command -v npm),,nodejs npm)
JDK_17 = $(firstword $(wildcard /usr/lib/jvm/java-17-openjdk-*/bin/javac))
JOBS = $(shell nproc)
COMPARE = bench/compare --backend bench/c/mem_tenure.h --cflags=-Iinclude --libs=build/release/libtenure.a
PEERS = $(CURDIR)/build/peers
HEAP = 2x
OBJECTS = 10000000
SECONDS = 60
MIB = 10240

.PHONY: all install deb vendor demo test test-build test-faults soak soak-large bench bench-libgc bench-jvm bench-pauses bench-calls bench-features bench-snapshot docs format clean

all:
	@tools/need $(BUILD_PACKAGES) $(if $(JDK_17),$(JVM_PACKAGES))
	@cmake -S . -B build/release -DCMAKE_BUILD_TYPE=Release --log-level=WARNING
	@cmake --build build/release -- --no-print-directory

install: all
	cmake --install build/release $(if $(PREFIX),--prefix $(PREFIX))
	$(if $(PREFIX),,ldconfig)

deb:
	@tools/need $(BUILD_PACKAGES) dpkg-dev file
	@cmake -S . -B build/deb -DCMAKE_INSTALL_PREFIX=/usr -DTENURE_BUILD_JVM=OFF --log-level=WARNING
	@cmake --build build/deb --target package -- --no-print-directory

vendor:
	tools/vendor build/vendor

demo: all
	@tools/need python3 libgc-dev
	@echo "Running the trees workload on Tenure and on libgc, with the same heap limit:"
	@$(COMPARE) --only trees --peers libgc --heap 2x --runs 1
	@echo "Running it once more, under tenure run:"
	@$(CC) -O2 -Iinclude -DMEM_BACKEND='"mem_tenure.h"' bench/c/trees.c build/release/libtenure.a -pthread -lm -o build/release/trees
	@build/release/bin/tenure run --max-heap 128MiB --report build/demo.html -- build/release/trees >/dev/null
	@echo "Open the report in a browser: $(CURDIR)/build/demo.html"

test-build:
	@tools/need $(BUILD_PACKAGES) $(JVM_PACKAGES) $(NODE_PACKAGES) g++ pkgconf libcmocka-dev python3 spin libgc-dev guile-3.0 w3m crystal chromium \
	    dpkg-dev file git clang libclang-rt-dev valgrind gdb
	@cmake -S . -B build/test -DCMAKE_BUILD_TYPE=RelWithDebInfo -DTENURE_BUILD_TESTS=ON --log-level=WARNING $(CMAKE_FLAGS)
	@cmake --build build/test --parallel $(JOBS) -- --no-print-directory --quiet

test: test-build
	@ctest --test-dir build/test --parallel $(JOBS) --output-on-failure

# Plants each fault of tests/faults/faults.toml in a copy of the source, and expects a suite to fail.
test-faults: test-build
	tests/faults/plant.py $(FAULTS)

# The random mutator with random options; SEED repeats a run.
soak: test-build
	build/test/tests/soak/soak --seconds $(SECONDS) $(if $(SEED),--seed $(SEED))

# Holds MIB of live data, and keeps replacing parts of it.
soak-large: test-build
	build/test/tests/soak/soak_large $(MIB)

bench: all
	@tools/need python3 libgc-dev libmimalloc-dev nodejs
	@tools/need-conda $(PEERS) openjdk go-nocgo
	JAVA_HOME=$(PEERS)/lib/jvm PATH="$(PEERS)/bin:$$PATH" $(COMPARE) --heap $(HEAP) $(BENCH_FLAGS)

# The workloads as clients of libgc, on Tenure's libgc.so.1 and on the real one.
bench-libgc: all
	@tools/need python3 libgc-dev
	bench/compare --backend bench/c/mem_libgc.h --libs="-Lbuild/release/tenure -lgc -Wl,-rpath,$(CURDIR)/build/release/tenure" --peers libgc --heap $(HEAP) $(BENCH_FLAGS)

# The Java workloads on tenure-jvm and on `java -Xint`. It takes most of an hour.
bench-jvm:
	@tools/need python3 $(JVM_PACKAGES)
	@$(MAKE) --no-print-directory all
	bench/compare --jvm build/release/tenure-jvm --heap default --timeout 300 --warmup 2 $(BENCH_FLAGS)

# What the workloads do not show of pauses: see bench/pauses.c.
bench-pauses: all
	$(CC) -O2 -Iinclude bench/pauses.c build/release/libtenure.a -pthread -o build/release/pauses
	build/release/pauses

# Each common call, through each library, beside libgc: see bench/calls.
bench-calls: all
	@tools/need python3 libgc-dev
	bench/calls/compare.py build/release $(BENCH_FLAGS)

# References, finalizers and the rest, small and large, beside libgc: see bench/features.c.
bench-features: all
	@tools/need libgc-dev
	$(CC) -O2 -Iinclude bench/features.c build/release/libtenure.a -lgc -pthread -o build/release/features
	build/release/features $(FEATURE)

# Writing a snapshot beside Node, and analysing it beside memlab: see bench/snapshot.sh.
bench-snapshot: all
	@tools/need time $(NODE_PACKAGES)
	@tools/need-memlab build/release/memlab
	$(CC) -O2 -Iinclude bench/snapshot.c build/release/libtenure.a -pthread -o build/release/snapshot
	bench/snapshot.sh build/release $(OBJECTS)

# Rewrites the table in docs/options.md from the library's own.
docs: test-build
	build/test/tests/options_page > build/options.txt
	sed -i -e '/^| Option |/{r build/options.txt' -e 'd}' -e '/^|/d' docs/options.md

format:
	@tools/need clang-format
	git ls-files '*.c' '*.h' '*.cpp' '*.hpp' | xargs clang-format -i

clean:
	rm -rf build
