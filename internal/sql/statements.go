package sql

// Statement is one of the types below.
type Statement any

// Source is a table, or the latest rows of one.
type Source struct {
	Position
	Schema, Name, Alias string
	Latest              bool
}

// Select is a query. Its clauses may be nil.
type Select struct {
	Distinct      bool
	Items         []Item
	From          *Source
	Where, Having Expr
	GroupBy       []Expr
	OrderBy       []Order
	Limit, Offset Expr
}

// Item is an entry of a select list. For *, Expr is nil.
type Item struct {
	Expr  Expr
	Alias string
}

// Explain asks how a query is run.
type Explain struct {
	Analyze bool
	Select  *Select
}

// Insert adds rows. Columns may be empty, and a value is nil for "default".
type Insert struct {
	Into    *Source
	Columns []string
	Rows    [][]Expr
}

// Delete removes rows.
type Delete struct {
	From  *Source
	Where Expr
}

// Copy sends the rows of Select if that is set, and otherwise takes rows for Into.
type Copy struct {
	Select  *Select
	Into    *Source
	Columns []string
	// Options has lower-case keys. An option without a value is "true".
	Options map[string]string
}

// Define is "create table", or with Alter "alter table … add column".
type Define struct {
	Table           *Source
	Alter, IfAbsent bool
	Columns         []Definition
}

// Definition is a column of a [Define].
type Definition struct {
	Name              string
	Type              *Cast
	NotNull, IfAbsent bool
}

// Drop is "drop table".
type Drop struct {
	Tables   []*Source
	IfExists bool
}

// Command is a statement about the session. Verb is its tag, such as "BEGIN" or "SET".
type Command struct {
	Verb string
	// Name is that of a setting, savepoint or prepared statement, or "all".
	Name string
	// Value is a setting's. For BEGIN it is "on" for read only, "off" for read write, or empty.
	Value string
	Local bool
}
