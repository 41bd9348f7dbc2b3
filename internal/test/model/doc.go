// Package model plays one random history of writes, searches, upkeep, erasures and faults on both stores,
// under several settings, and demands of each the answers of a map in memory: for words,
// phrases, threads, vectors and their fusion. It has only tests.
//
// SEALDEX_SOAK=1 plays more and longer histories, and SEALDEX_SEED plays one again.
package model
