package indexer

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/parallel"
	"github.com/sealdex/sealdex/internal/search/analysis"
	"github.com/sealdex/sealdex/postings"
)

// Analysis is most of the work of a build, so several processors share it. Each has a lane, which
// analyses a run of records at a time. The runs then go into the segment one by one, in their order.
//
// A lane must not touch the segment while it analyses, so it cannot ask for the number of a token.
// It makes up the next of its own numbers instead, and notes the token in the run. Say that its
// first text is "run, run home". The run gets the words 0 0 1, and the new tokens "run" and "home".
// When the run's turn comes, the segment numbers those two, perhaps 7 and 3, and the words are
// translated to 7 7 3. The lane's memo still says that "run" is 0, so it keeps the translation.
type lane struct {
	numbering *analysis.Numbering
	run       *run   // the one in hand
	next      uint32 // the number for the next new token

	// These belong to whoever is adding a run to the segment.
	inSegment []uint32 // by the lane's number
	memoBytes int64
}

// A run is some consecutive records, and their analysis.
type run struct {
	records  []search.Record
	lane     *lane
	analysed bool

	versions  []uint32
	fieldEnds []int            // by record
	fields    []postings.Field // slices of the next two
	words     []uint32
	derived   []uint32

	tokens     strings.Builder // the term and form of each new token
	tokenSizes []byte          // of both, as uvarints
	memoBytes  int64
}

const (
	// runBytes is the text of a run. It takes under a millisecond, which is long beside taking a lock.
	runBytes = 16 << 10
	// maxLanes is where adding the runs, which is done in turn, comes to take as long as analysing them.
	maxLanes = 4
	// laneShare is how much of a builder's memory justifies another lane, and so another memo.
	laneShare = 24 << 20
	// runsPerLane bounds the runs that wait for a slow one before them.
	runsPerLane = 4
)

func (x *Indexer) newLane() *lane {
	l := &lane{}
	l.numbering = x.analyzer.Numbering(func(term, form string) uint32 {
		r := l.run
		r.tokens.WriteString(term)
		r.tokens.WriteString(form)
		r.tokenSizes = binary.AppendUvarint(binary.AppendUvarint(r.tokenSizes, uint64(len(term))), uint64(len(form)))
		l.next++
		return l.next - 1
	})
	return l
}

func (l *lane) analyse(x *Indexer, r *run) {
	l.run, r.lane = r, l
	// Growing a slice leaves earlier fields with the old array, so each is translated where it lies.
	for i := range r.records {
		rec := &r.records[i]
		for name, text := range rec.Texts() {
			f, words, derived := x.field(name), len(r.words), len(r.derived)
			r.words, r.derived = l.numbering.Append(r.words, r.derived, text, f.format)
			r.fields = append(r.fields, postings.Field{Name: name, Weight: f.weight, Words: r.words[words:], Derived: r.derived[derived:]})
		}
		r.versions, r.fieldEnds = append(r.versions, Version(rec)), append(r.fieldEnds, len(r.fields))
	}
	l.run, r.memoBytes = nil, l.numbering.Size()
}

// addRun adds an analysed run to the segment, and empties it for another use.
func (b *Builder) addRun(r *run) {
	l, tokens := r.lane, r.tokens.String()
	for sizes := r.tokenSizes; len(sizes) > 0; {
		termSize, n := binary.Uvarint(sizes)
		formSize, m := binary.Uvarint(sizes[n:])
		if len(l.inSegment) == cap(l.inSegment) {
			l.inSegment = slices.Grow(l.inSegment, len(l.inSegment)+64) // append would copy them far more often
		}
		l.inSegment = append(l.inSegment, b.segment.Number(tokens[:termSize], tokens[termSize:][:formSize]))
		tokens, sizes = tokens[termSize+formSize:], sizes[n+m:]
	}
	for _, f := range r.fields {
		l.translate(f.Words)
		l.translate(f.Derived)
	}
	first := 0
	for i, end := range r.fieldEnds {
		b.segment.Add(document(&r.records[i], r.versions[i], r.fields[first:end]))
		first = end
	}
	l.memoBytes = r.memoBytes
	*r = run{versions: r.versions[:0], fieldEnds: r.fieldEnds[:0], fields: r.fields[:0], words: r.words[:0], derived: r.derived[:0], tokenSizes: r.tokenSizes[:0]}
	b.spare = append(b.spare, r)
}

func (l *lane) translate(numbers []uint32) {
	for i, number := range numbers {
		numbers[i] = l.inSegment[number]
	}
}

// AddAll adds records as [Builder.Add] would in turn, on several processors. It stops soon after the
// builder's size has reached limit, and returns how many it has added, which is at least one.
func (b *Builder) AddAll(records []search.Record, limit int64) int {
	text := 0
	for i := range records {
		text += textBytes(&records[i])
	}
	lanes := min(parallel.Parts(text, 2*runBytes), maxLanes, int(max(1, limit/laneShare)))
	for len(b.lanes) < lanes {
		b.lanes = append(b.lanes, b.indexer.newLane())
	}
	q := queue{builder: b, limit: limit, records: records, maxRuns: runsPerLane * lanes}
	parallel.Run(lanes, func(i int) {
		for r := q.exchange(nil); r != nil; r = q.exchange(r) {
			b.lanes[i].analyse(b.indexer, r)
		}
	})
	return q.taken
}

// textBytes is about the work of analysing a record.
func textBytes(rec *search.Record) int {
	const perRecord = 32
	size := perRecord + 4*len(rec.Vector)
	for _, text := range rec.Texts() {
		size += len(text)
	}
	return size
}

// A queue hands out runs, and adds them to the builder in the same order.
type queue struct {
	builder *Builder
	limit   int64
	records []search.Record
	maxRuns int

	mu    sync.Mutex
	taken int    // of the records
	runs  []*run // handed out, and not yet added
}

// exchange takes back an analysed run, if there is one, and returns the next or nil.
func (q *queue) exchange(analysed *run) *run {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.builder
	if analysed != nil {
		analysed.analysed = true
	}
	for len(q.runs) > 0 && q.runs[0].analysed {
		b.addRun(q.runs[0])
		q.runs = q.runs[1:]
	}
	if q.taken == len(q.records) || len(q.runs) == q.maxRuns || q.taken > 0 && b.Size() >= q.limit {
		return nil
	}
	first := q.taken
	for size := 0; size < runBytes && q.taken < len(q.records); q.taken++ {
		size += textBytes(&q.records[q.taken])
	}
	var r *run
	if last := len(b.spare) - 1; last >= 0 {
		r, b.spare = b.spare[last], b.spare[:last]
	} else {
		r = &run{}
	}
	r.records, q.runs = q.records[first:q.taken], append(q.runs, r)
	return r
}
