// Package soak runs a whole service on Postgres for a long time, and checks every answer against a model.
//
// Three replicas, each a process, share a primary that has a streaming standby. Tenants and the guard
// are on. Writers send each request to any replica, and some requests are ordinary mistakes. Meanwhile
// an operator rotates keys, erases tenants, kills replicas and fails over. Memory, goroutines, open
// files and tables must stay level.
//
// SEALDEX_SOAK_TIME says how long, such as 45s. It is 20 minutes under SEALDEX_SOAK=1, and otherwise
// just one round for each kind of failover. SEALDEX_SEED makes the same choices again, though the
// processes will not interleave in the same way.
//
// Start at soak_test.go. model_test.go says what a failover may lose.
package soak
