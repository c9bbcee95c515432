// Package bench holds the benchmarks behind `make bench`. They drive built
// programs as a client would, and print the tables of docs/performance.md.
// They read /proc, so they run on Linux.
package bench
