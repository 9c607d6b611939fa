// Package sql parses expressions and statements in PostgreSQL's syntax into trees. It knows no columns,
// types or functions: package eval gives a tree its meaning.
//
// The parser is written by hand because it runs on every query, where it has about a microsecond.
package sql

// Expr is a node of a tree.
type Expr interface {
	// Pos returns the byte of the text that an error about the node should point at.
	Pos() int
}

// Position is a byte offset. Every node embeds one, and it serves [Errorf] by itself too.
type Position int

// Pos implements [Expr].
func (p Position) Pos() int { return int(p) }

// Column is a name.
type Column struct {
	Position
	Name   string
	Quoted bool
}

// Path is JSON fields after dots: meta.engine.kind.
type Path struct {
	Position
	Of    Expr
	Names []string
}

// Literal is a value. Text holds a number as written, or a string without its quotes.
type Literal struct {
	Position
	Kind LiteralKind
	Text string
}

// LiteralKind says what a [Literal] is.
type LiteralKind uint8

// The kinds of literal.
const (
	Null LiteralKind = iota
	False
	True
	Number
	String
)

// Param is $1, $2 and so on.
type Param struct {
	Position
	Number int
}

// Unary is "not", "-", "+", "is null", "is true" or "is false".
// Here and elsewhere, a negated form such as "not in" is a "not" around the plain one.
type Unary struct {
	Position
	Op string
	X  Expr
}

// Comparison is "=", "<>", "<", "<=", ">", ">=" or "is distinct from".
type Comparison struct {
	Position
	Op          string
	Left, Right Expr
}

// Chain is operators of one precedence, applied from left to right: "or"; "and"; "||", "->"
// and "->>"; "+" and "-"; "*", "/" and "%"; or "^". It keeps the tree of a long list shallow.
type Chain struct {
	Position
	First Expr
	Links []Link
}

// Link is an operator of a [Chain] and its right operand.
type Link struct {
	Position
	Op string
	X  Expr
}

// Between is X between Low and High.
type Between struct {
	Position
	X, Low, High Expr
}

// In is X in (List), where a [Param] may stand for many values.
type In struct {
	Position
	X    Expr
	List []Expr
	// Any says that it was written "= any (List)".
	Any bool
}

// Like is X like Pattern. Escape may be nil.
type Like struct {
	Position
	X, Pattern, Escape Expr
	AnyCase            bool
}

// Case is a case expression. Subject and Else may be nil.
type Case struct {
	Position
	Subject Expr
	Whens   []When
	Else    Expr
}

// When is a branch of a [Case].
type When struct{ If, Then Expr }

// Cast is cast(x as type), x::type or type 'text'. Type is its name's first word, in lower case.
type Cast struct {
	Position
	X    Expr
	Type string
	// Modifiers and Array are what follows the name in numeric(10, 2) and text[].
	Modifiers []string
	Array     bool
}

// Call is a function call. Those with a syntax of their own, like extract, are put in plain form.
type Call struct {
	Position
	Name           string // in lower case
	Args           []Expr
	Distinct, Star bool
	// Source is the call as it was written.
	Source string
	// Within and Filter are an aggregate's "within group (order by …)" and "filter (where …)", or nil.
	Within, Filter Expr
}

// Order is something to sort by.
type Order struct {
	Expr Expr
	// Text is the expression as it was written.
	Text                   string
	Descending, NullsFirst bool
}
