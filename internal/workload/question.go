package workload

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Want is what a question returns.
type Want uint8

// The kinds of result.
const (
	Rows    Want = iota // all columns, in any order
	Count               // one number
	Mean                // a count and a mean
	Grid                // the west and south of each cell, and its count
	Nearest             // the K closest rows, in order
	Track               // an id's rows in order of time
)

// K is how many rows are nearest.
const K = 10

// Class is a kind of question.
type Class struct {
	Name   string
	Where  func(*Asker, *Question)
	Window time.Duration // 0 for all time
	Want   Want
}

// Question is one that any system can answer.
type Question struct {
	Want Want
	// Box is the shape, unless it only holds an Area or a circle of so many Meters around Center.
	Box    geom.Box
	Area   int // from 1
	Center geom.Point
	Meters float64
	ID     string
	Cell   float64 // of a grid, in degrees
	// From and To are in seconds since 1970, or both 0.
	From, To int64
}

// Asker draws questions.
type Asker struct {
	*Data
	*rand.Rand
	// First and Last are the times of the rows, in seconds since 1970.
	First, Last int64
	IDs         []string
}

// NewAsker takes the times of the first and last rows in microseconds.
func NewAsker(d *Data, seed uint64, first, last int64) *Asker {
	return &Asker{Data: d, Rand: rand.New(rand.NewPCG(seed, 2)), First: first / 1e6, Last: last / 1e6, IDs: d.IDs()}
}

// Ask draws a question.
func (a *Asker) Ask(c *Class) Question {
	q := Question{Want: c.Want}
	if c.Where != nil {
		c.Where(a, &q)
	}
	if length := int64(c.Window / time.Second); length > 0 {
		q.From = a.First + a.Int64N(max(1, a.Last-a.First-length))
		q.To = q.From + length
	}
	return q
}

// Place draws one of the places.
func (a *Asker) Place() geom.Point { return a.Places[a.IntN(len(a.Places))] }

// Square asks about a box with sides of so many metres, cut off at 180.
func Square(meters float64) func(*Asker, *Question) {
	return func(a *Asker, q *Question) {
		p, up := a.Place(), meters/2/geom.EarthRadius*180/math.Pi
		across := up / math.Cos(p.Lat*math.Pi/180)
		q.Box = geom.Box{West: max(p.Lon-across, -180), South: max(p.Lat-up, -90), East: min(p.Lon+across, 180), North: min(p.Lat+up, 90)}
	}
}

func circle(meters float64) func(*Asker, *Question) {
	return func(a *Asker, q *Question) {
		q.Center, q.Meters = a.Place(), meters
		q.Box = Around(q.Center, meters)
	}
}

func whole(box geom.Box, cell float64) func(*Asker, *Question) {
	return func(_ *Asker, q *Question) { q.Box, q.Cell = box, cell }
}

// AnyZone asks about one of the zones.
func AnyZone(a *Asker, q *Question) {
	q.Area = 2 + a.IntN(len(a.Areas)-1)
	q.Box = a.Areas[q.Area-1].Box
}

func largeArea(a *Asker, q *Question) { q.Area, q.Box = 1, a.Areas[0].Box }

func anyID(a *Asker, q *Question) { q.ID = a.IDs[a.IntN(len(a.IDs))] }

var byTime = []string{table.Time}

// Query puts a question to Pyro. One that wants a count is for the method Count.
func (d *Data) Query(q *Question) query.Query {
	out := query.Query{Table: Table, ID: q.ID}
	if q.To != 0 {
		out.During = query.Between(time.Unix(q.From, 0), time.Unix(q.To, 0))
	}
	switch {
	case q.Area > 0:
		out.Shape = d.Areas[q.Area-1].Polygon
	case q.Meters > 0:
		out.Shape = geom.Circle{Center: q.Center, Meters: q.Meters}
	case q.Want != Nearest && q.Box != geom.Box{}:
		out.Shape = q.Box
	}
	switch q.Want {
	case Mean:
		out.Aggregates = []string{"count", "avg(" + d.Attrs[2] + ")"}
	case Grid:
		out.By = []string{"grid:" + strconv.FormatFloat(q.Cell, 'f', -1, 64)}
	case Nearest:
		out.Nearest = &query.Nearest{Lon: q.Center.Lon, Lat: q.Center.Lat, K: K}
	case Track:
		out.OrderBy = byTime
	}
	return out
}
