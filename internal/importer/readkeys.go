package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// Why a row lacks a key. Such rows are set aside, but fail no import.
var (
	errNoTime     = errors.New("the row has no time")
	errExpired    = errors.New("the row is older than the table keeps rows")
	errNoPosition = errors.New("the row has no position")
)

// readKeys starts on a chunk: the live rows are those with a time and a position.
func (c *converter) readKeys() {
	c.start()
	for i, key := range c.plan.columns[:firstValueColumn] {
		if c.sources[i].Values.Type != key.Type {
			c.sources[i].Spell()
		}
	}
	for _, malformed := range c.records.Malformed {
		c.reject(malformed.Row, malformed.Reason)
	}
	times, lons, lats := &c.batch.Columns[timeColumn], &c.batch.Columns[lonColumn], &c.batch.Columns[latColumn]
	for record, row := range c.records.Rows {
		time, timeErr := c.readTime(record)
		lon, lonErr := c.readCoordinate(record, lonColumn)
		lat, latErr := c.readCoordinate(record, latColumn)
		if c.plan.scale != 1 || len(c.sides) > 0 {
			lon, lat = c.adjusted(lon, record, 0), c.adjusted(lat, record, 1)
		}
		var err error
		switch {
		case timeErr != nil || lonErr != nil || latErr != nil || math.Abs(lon) > 180 || math.Abs(lat) > 90:
			err = c.explainKeys(lon, lat, timeErr, lonErr, latErr)
		case time < c.plan.oldest:
			err = errExpired
		case c.records.Longest > table.MaxIDBytes/4:
			err = c.checkLengths(record)
		}
		if err != nil {
			c.reject(row, err)
			continue
		}
		c.live = append(c.live, uint32(record))
		times.Ints, lons.Floats, lats.Floats = append(times.Ints, time), append(lons.Floats, lon), append(lats.Floats, lat)
	}
}

func (c *converter) readTime(record int) (int64, error) {
	cells := c.sources[timeColumn]
	if cells.Values.Type == table.Timestamp {
		return c.readTimestamp(cells, record)
	}
	cell, _ := cells.Cell(record)
	time, form, err := c.times.Parse(cell)
	if form == 0 && err != nil {
		if cell = bytes.TrimSpace(cell); formats.Nullness(cell, formats.Bare) != formats.NotNull {
			return 0, errNoTime
		}
		time, form, err = c.times.Parse(cell)
	}
	if !c.evidence.provenTimes && form != 0 {
		c.evidence.provenTimes = !formats.IsHourStamp(cell)
	}
	if c.evidence.keyTimes |= form; err != nil {
		return 0, c.cellError(timeColumn, cell, err)
	}
	return time, nil
}

func (c *converter) readTimestamp(cells *formats.Cells, record int) (int64, error) {
	if cells.Values.IsNull(record) {
		return 0, errNoTime
	}
	time := cells.Values.Ints[record]
	if c.evidence.keyTimes |= cells.Form | formats.Typed; cells.Form&formats.Local != 0 && time >= table.MinTime && time <= table.MaxTime {
		time = c.times.Instant(time)
	}
	if time < table.MinTime || time > table.MaxTime {
		return 0, fmt.Errorf("column %q: the time is outside the years 1 to 9999", c.plan.sourceName(timeColumn))
	}
	return time, nil
}

var errNotNumber = errors.New("is not a number")

// readCoordinate takes either decimal mark, and counts which it was.
func (c *converter) readCoordinate(record, column int) (float64, error) {
	cells := c.sources[column]
	if values := &cells.Values; values.Type == table.Float {
		if values.IsNull(record) || math.IsNaN(values.Floats[record]) {
			return 0, c.explainPoint(record)
		}
		return values.Floats[record], nil
	}
	cell, quoting := cells.Cell(record)
	mark := c.plan.mark
	value, ok := formats.ParseFloat(cell, mark)
	if !ok {
		if cell, mark = bytes.TrimSpace(cell), '.'; formats.Nullness(cell, formats.Bare) != formats.NotNull {
			return 0, errNoPosition
		} else if bytes.IndexByte(cell, ',') >= 0 {
			mark = ','
		}
		number, letters := bytes.TrimRight(cell, "NSEW° "), hemispheres[column-lonColumn]
		side := bytes.Trim(cell[len(number):], "° ")
		if value, ok = formats.ParseFloat(number, mark); !ok || len(side) > 1 || len(side) == 1 && (value < 0 || !bytes.ContainsAny(side, letters)) {
			return 0, c.cellError(column, cell, errNotNumber)
		} else if string(side) == letters[1:] {
			value = -value
		}
	}
	if len(cell) > len("-180") || bytes.IndexByte(cell, mark) >= 0 {
		if quoting == formats.String {
			c.evidence.strings++
		}
		if mark == ',' {
			c.evidence.commas++
		} else {
			c.evidence.points++
		}
	}
	return value, nil
}

// hemispheres has the letters of each axis, the negative one last.
var hemispheres = [...]string{"EW", "NS"}

// adjusted applies what the name of a coordinate's column, or the column beside it, says.
func (c *converter) adjusted(value float64, record, axis int) float64 {
	if len(c.sides) > 0 {
		if side, _ := c.sides[axis].Cell(record); string(side) == hemispheres[axis][1:] {
			value = -math.Abs(value)
		}
	}
	return value / c.plan.scale
}

// explainKeys picks the reason to give for a row: what is wrong before what is lacking.
func (c *converter) explainKeys(lon, lat float64, errs ...error) error {
	for _, err := range errs {
		if err != nil && !isLacking(err) {
			return err
		}
	}
	if lon == 181 && lat == 91 { // how AIS says that there is no fix
		return errNoPosition
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	// Beside a coordinate that could be degrees, a large one is more likely a typo.
	if x, y := math.Abs(lon), math.Abs(lat); max(x, y) > 360 && min(x, y) > 180 {
		return fmt.Errorf("%.10g, %.10g is not in degrees; the coordinates look projected or scaled", lon, lat)
	} else if table.CheckPosition(lat, lon) == nil && !c.plan.hasPoints() {
		c.tally.swapped++
	}
	return table.CheckPosition(lon, lat)
}

func isLacking(err error) bool {
	return errors.Is(err, errNoTime) || errors.Is(err, errNoPosition) || errors.Is(err, errExpired)
}

// splitPoints returns each axis as a column of floats. One that no point has is untyped.
func (c *converter) splitPoints(points *formats.Cells) (axes [4]*formats.Cells) {
	for i := range axes {
		axes[i] = c.newCells()
	}
	for row := range c.records.Rows {
		p, _ := formats.ParsePoint(points.Cell(row)) // explainPoint has the error
		for i, axis := range axes {
			values := &axis.Values
			if values.Floats = append(values.Floats, p[i]); i < 2 || !math.IsNaN(p[i]) {
				values.Type = table.Float
			}
		}
	}
	return axes
}

// explainPoint says why a row's point has no coordinates.
func (c *converter) explainPoint(record int) error {
	if !c.plan.hasPoints() {
		return errNoPosition
	}
	cell, quoting := c.points.Cell(record)
	if _, err := formats.ParsePoint(cell, quoting); err != nil {
		return c.cellError(lonColumn, formats.AppendText(nil, cell[:min(len(cell), 64)], quoting), err)
	}
	return errNoPosition
}
