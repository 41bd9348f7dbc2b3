// Package engine keeps a service's content encrypted in its database, and searches it.
//
// Fill a [Config], by hand or with package config. [Create] an instance once, and [Open] it in
// every process after that. Then:
//
//   - [Engine.Index] stores and searches records;
//   - [Engine.Field] seals and opens a column of your own tables, and [Engine.Blind] makes the
//     tokens that stand in for hashes;
//   - [Engine.As] gives the same calls to one caller, scoped and audited;
//   - [Engine.Keys] rotates keys and moves them between custodians;
//   - [Engine.Tenant] erases one customer, or puts it under a KEK of its own.
//
// Packages sealrow and sealgorm seal whole rows as the host's structs.
//
// Everything is safe for concurrent use and honours its context. No error, log line, span or
// metric holds content, a query, a key or a password. Errors match one of the kinds below.
package engine
