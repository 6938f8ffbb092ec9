#!/bin/sh
# Compiles every C file with warnings as errors. A plain `make` does not, so
# that a newer compiler's warning never stops a user's build.
set -eu
cd "$(dirname "$0")/.."

git ls-files --cached --others --exclude-standard '*.c' | while read -r file; do
	# Go knows the flags of a cgo package, and mpicc those of an MPI program.
	flags=$(go list -e -f '{{join .CgoCPPFLAGS " "}} {{join .CgoCFLAGS " "}}' "./${file%/*}")
	if grep -q '<mpi.h>' "$file"; then flags=$(mpicc.openmpi --showme:compile); fi
	# shellcheck disable=SC2086 # a list of flags
	${CC:-cc} -O2 $flags -Wall -Wextra -Werror -c -o /dev/null "$file"
done
