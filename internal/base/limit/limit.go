// Package limit states the largest input of each sort that the engine accepts.
package limit

// Sizes, in bytes.
const (
	Text        = 16 << 20  // a record's text
	Data        = 16 << 20  // a record's opaque data
	SealedValue = 64 << 20  // the plaintext of a field
	Batch       = 256 << 20 // all the records of one Put
	Query       = 64 << 10  // a query's text
	ID          = 1024      // a record ID
	RecordKey   = 4096      // the canonical text of a record key
	Name        = 255       // an instance, namespace, corpus, class, purpose, tag or model name
	TagValue    = 1024
	Holder      = 4096 // an escrow holder's name, of which a post-quantum age recipient takes half
)

// Counts.
const (
	TagValues   = 4096 // tag values on one record
	Fields      = 64   // named texts on one record
	FieldWeight = 100
	Dimensions  = 16384
	FilterDepth = 64
	FilterTests = 65536 // tags, lists, times and operators in one filter; a list's values are free
	Hits        = 10000 // hits in one page
	Context     = 100   // neighbours on each side of a hit
	Neighbours  = 10000 // a page's hits times its context
	Facets      = 32    // tags counted by one search
	Indexes     = 1000  // indexes in one search
)
