// Package index is the life of segments: it loads them, catches them up with the change log,
// searches them, and flushes, merges, rebuilds and evicts them. Start at [Manager].
//
// # Catching up
//
// Records are the truth, and a log entry means only "read this ID again". The store holds an index
// as a manifest, the segments that it lists, and the log entries that those do not cover. In memory
// the entries become more segments, called the tail. Replicas share nothing but the store.
//
// Say that manifest M1 lists segment S1, which holds records a and b. The host replaces b, which
// logs entry 7, and puts c, which logs entry 9. Entry 8, for d, is in a transaction that is still open.
//
//  1. A search on replica A asks the store what has changed. In one snapshot it gets the head, which
//     is still M1, entries 7 and 9, and the rows of b and c. It marks b deleted in S1 (a tombstone),
//     indexes both rows as a segment of the tail, and searches S1 and the tail.
//  2. A flushes, in one transaction: if the manifest is still M1, replace it by M2, add the tail as
//     S2, and delete exactly entries 7 and 9. Entry 8 commits late, and so is still in the log.
//  3. Replica B had built a tail of its own, and its flush fails since M1 is gone. It discards its
//     tail, adopts M2, fetches S2, and applies the whole log, which is entry 8. A does the same,
//     except that it has S2 already.
//
// Reading an ID twice does no harm, so no step needs to know what another has seen.
//
// # Rebuilding
//
// When there is no manifest, or it is damaged or void, the segments are made again from the records.
// That can take minutes, beside writers, and needs no long snapshot:
//
//  1. Commit a manifest M3 that says "rebuilding". No replica flushes over it, so from now on
//     nobody deletes a log entry, and a busy index cannot starve the rebuild.
//  2. Read the log, say entries 8 and 10.
//  3. Scan the records. Meanwhile the host replaces a, which logs entry 11. The scan sees either
//     version.
//  4. If the manifest is still M3, replace it by M4 with the new segments, and delete entries 8 and
//  10. The scan began after they were read, so it covers them. Entry 11 stays, and the next
//     catch-up reads a again.
//
// A replica that finds M3 does steps 2 to 4 itself, so the death of the first costs only time. One
// that may not write searches a private copy, made by the same scan.
package index
