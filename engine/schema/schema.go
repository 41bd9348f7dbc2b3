// Package schema is the one declaration of what a host seals and searches: its purposes, its
// corpora and its own tables. The field tags are the keys of sealdex.toml.
package schema

// Schema declares purposes, corpora and host tables, each by name. The zero Schema is valid:
// it has no fields, and every corpus has the defaults.
type Schema struct {
	// Purposes are those that have no column in Tables.
	Purposes map[string]Purpose `toml:"purpose,omitempty"`
	Corpora  map[string]Corpus  `toml:"corpus,omitempty"`
	// Tables are named "schema.table", or "table" for one in the schema public. Names are exact,
	// as if quoted.
	Tables map[string]Table `toml:"table,omitempty"`
	// Tenants is the part of the section [tenants] that says whose content is whose.
	Tenants Tenants `toml:"-"`
}

// DefaultClass is the class of data keys that seals whatever names no other.
const DefaultClass = "content"

// Purpose is a kind of value. Its name is bound into every envelope and token, so it must never
// change. Names that begin "sealdex." are the engine's.
type Purpose struct {
	// Class is the family of data keys that seals it. The classes "index" and "blind" are the
	// engine's.
	Class string `toml:"class,omitempty"`
	// Blind makes it a purpose of blind tokens rather than of envelopes.
	Blind bool `toml:"blind,omitempty"`
	// AcrossTenants makes equal values have equal tokens whoever their tenant is, as a login name
	// needs. Erasing a tenant does not reach such tokens.
	AcrossTenants bool `toml:"across_tenants,omitempty"`
}

// Corpus is a kind of searchable record.
type Corpus struct {
	// Class seals the records that Put stores.
	Class string `toml:"class,omitempty"`
	// Language names the language of the text, or several with commas between them, or is "none".
	// The default is "english".
	Language string `toml:"language,omitempty"`
	// Format is "text", the default, or "html" to index the text of a page and not its markup.
	Format string `toml:"format,omitempty"`
	// Thread names the tag that groups records into conversations. A record is then also found
	// by the words of its neighbours.
	Thread string `toml:"thread,omitempty"`
	// Author names the tag that says who wrote a record. A query that names a person then favours
	// what they wrote.
	Author string `toml:"author,omitempty"`
	// AllowTags lists the tags that the text of any query may test, as name:value.
	AllowTags []string `toml:"allow_tags,omitempty"`
	// Fields declares a record's named texts, which a query may then ask for as name:word. One that
	// is not declared is still searched. A tracked table's text columns need no declaring.
	Fields map[string]Field `toml:"field,omitempty"`
	// Dimensions gives the length of each model's vectors. For a model that it leaves out, the
	// vectors that an index holds decide.
	Dimensions map[string]int `toml:"dimensions,omitempty"`
}

// Field is a named text of a corpus's records.
type Field struct {
	// Weight is how many times each of its words counts, up to 100. Zero means 1.
	Weight int `toml:"weight,omitzero"`
	// Format is "text" or "html". The default is the corpus's.
	Format string `toml:"format,omitempty"`
}

// Table gives each column of a host's table its treatment. Seal and Blind are keyed by the name
// of the plaintext column, which need not exist: a new table has only the Into columns. A column
// in both is a token with a sealed copy.
type Table struct {
	// Key lists the columns of the record key: an immutable unique key, with the revision for
	// versioned rows.
	Key []string `toml:"key"`
	// Tenant is the column, or the SQL expression over the row, that names each row's tenant. A
	// tracked table needs none: its tenant is that of its namespace.
	Tenant string `toml:"tenant,omitempty"`
	// Class seals the columns that name no class of their own.
	Class string `toml:"class,omitempty"`
	// Keep lists the columns that are declared visible.
	Keep []string `toml:"keep,omitempty"`
	// Drop lists the columns that hold a copy of content and that conversion removes.
	Drop  []string           `toml:"drop,omitempty"`
	Seal  map[string]Sealed  `toml:"seal,omitempty"`
	Blind map[string]Blinded `toml:"blind,omitempty"`
	// Index makes this a tracked table.
	Index *Index `toml:"index,omitempty"`
}

// Sealed is a column whose values are envelopes.
type Sealed struct {
	Purpose string `toml:"purpose"`
	// Into is the bytea column that holds the envelopes.
	Into  string `toml:"into"`
	Class string `toml:"class,omitempty"`
	// Clear lists the top-level keys of a JSON value that SQL still needs. They are copied, in the
	// clear, to the jsonb column ClearInto.
	Clear     []string `toml:"clear,omitempty"`
	ClearInto string   `toml:"clear_into,omitempty"`
}

// Blinded is a column whose values are blind tokens. Columns that are joined share a purpose.
type Blinded struct {
	Purpose string `toml:"purpose"`
	// Into is the bytea column that holds the tokens.
	Into string `toml:"into"`
	// DiscardPlaintext lets a conversion erase the values of a column that is not sealed too. They
	// cannot be brought back.
	DiscardPlaintext bool `toml:"discard_plaintext,omitempty"`
	// AcrossTenants is as in [Purpose].
	AcrossTenants bool `toml:"across_tenants,omitempty"`
}

// Index says how the rows of a tracked table become records. Namespace, Time, Model, Where and
// the values of TagExpressions are each a column's name or an SQL expression over the row.
type Index struct {
	Corpus string `toml:"corpus"`
	// ID lists the columns of the record ID, which is unique among a namespace's live rows.
	// The default is the table's Key.
	ID        []string `toml:"id,omitempty"`
	Namespace string   `toml:"namespace"`
	// Text lists the sealed columns to search, by their names in Seal.
	Text []string `toml:"text,omitempty"`
	// Vector is the sealed column that holds an embedding, and Model labels it.
	Vector string `toml:"vector,omitempty"`
	Model  string `toml:"model,omitempty"`
	Time   string `toml:"time,omitempty"`
	// Tags lists columns that become tags of the same name. An array gives several values.
	Tags           []string          `toml:"tags,omitempty"`
	TagExpressions map[string]string `toml:"tag,omitempty"`
	// Where is the condition for live rows.
	Where string `toml:"where,omitempty"`
}
