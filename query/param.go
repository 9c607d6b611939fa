package query

import (
	"reflect"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// Param is one of a selection's Params in the form in which it travels.
type Param struct {
	// Values has one row, or any number if List is set.
	Values table.Column
	List   bool
	// Shape, if set, is the value.
	Shape geom.Shape
}

// NewParam converts a shape, a value typed as [table.Row] describes, a duration, or a slice of values.
func NewParam(value any) (p Param, err error) {
	switch v := value.(type) {
	case Param:
		return v, nil
	case geom.Shape:
		p.Shape, err = geom.Prepare(v)
		return p, err
	}
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice || list.Type().Elem().Kind() == reflect.Uint8 {
		err = p.append(value)
		return p, err
	}
	if p.List = true; list.Len() > MaxListValues {
		return p, fault.Limit.Errorf("the list has %d values; the limit is %d", list.Len(), MaxListValues)
	}
	for i := 0; i < list.Len() && err == nil; i++ {
		err = p.append(list.Index(i).Interface())
	}
	return p, err
}

func (p *Param) append(value any) error {
	if d, ok := value.(time.Duration); ok {
		value = d.Seconds() // as expressions count lengths of time
	}
	return p.Values.AppendValue(value)
}
