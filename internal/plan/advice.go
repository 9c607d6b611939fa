package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

const beforeGrouping = "a condition picks rows, before they are grouped"

var (
	whereAdvice = map[string]string{
		"hour":    "write extract(hour from time)",
		"weekday": "write extract(isodow from time), where Monday is 1",
		"count":   beforeGrouping,
		"zone":    beforeGrouping,
	}
	keyAdvice = map[string]string{
		"minute": "group by time:1m", "day": "group by time:1d", "date": "group by time:1d",
		"week": "group by time:1w", "month": "group by time:1mo", "year": "group by time:1y",
	}
)

// adviseQuotes adds to an error that may come of a name with spaces in it, left bare.
func (p *Plan) adviseQuotes(err error) error {
	if err == nil {
		return nil
	}
	q := &p.query
	for _, text := range slices.Concat([]string{q.Where}, q.By, q.Aggregates, q.Columns, q.OrderBy) {
		if _, _, broken := sql.ParseItem(text); broken == nil || find(&p.table.Columns, text) >= 0 {
			continue
		}
		text = table.Fold(text)
		for _, name := range p.table.Columns.Names {
			if strings.Contains(name, " ") && strings.Contains(text, table.Fold(name)) && !strings.Contains(text, table.Fold(sql.Quote(name))) {
				return fmt.Errorf("%w\nIn an expression, a name with spaces goes in double quotes: %s", err, sql.Quote(name))
			}
		}
	}
	return err
}
