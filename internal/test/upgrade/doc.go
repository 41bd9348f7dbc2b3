// Package upgrade tests this release against the one before it, which it builds from the git
// history. It has only tests, and they are slow, so they run only with
//
//	make upgrade
//
// They show that what the earlier release stored opens whole, that a replica of it which was left
// running changes nothing, and that the programs and commands of its manual still work.
package upgrade
