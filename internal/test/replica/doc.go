// Package replica holds the tests of several engines on one Postgres database. They use the
// public API, and real servers and processes.
package replica
