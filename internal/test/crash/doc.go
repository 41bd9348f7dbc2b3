// Package crash has only tests. They play a seeded history on an embedded engine, through its
// public API, while the power is cut, calls fail, the disk fills, the process is killed or bits
// flip. SEALDEX_SOAK=1 runs them at full length.
package crash
