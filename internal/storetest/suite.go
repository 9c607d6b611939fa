package storetest

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Run runs the conformance suite. open returns an empty store, and closes it when its test ends.
func Run(t *testing.T, open func(*testing.T) query.Store) {
	for name, test := range map[string]func(*testing.T, query.Store){
		"AgreesWithTheModel":         agreesWithTheModel,
		"AnswersRandomQuestions":     answersRandomQuestions,
		"FindsTheLatest":             findsTheLatest,
		"WatchesAgreeWithVisits":     watchesAgreeWithVisits,
		"WatchesHardTracks":          watchesHardTracks,
		"WatchesRows":                watchesRows,
		"FindsVisits":                findsVisits,
		"BacksUpAndRestores":         backsUpAndRestores,
		"RetainsOnlyRecentRows":      retainsOnlyRecentRows,
		"GroupsAcrossDaylightSaving": groupsAcrossDaylightSaving,
		"SumsExactly":                sumsExactly,
		"OrdersResults":              ordersResults,
		"HardPlacesAndTimes":         hardPlacesAndTimes,
		"SharedCases":                sharedCases,
		"SelectsColumnsAndLimits":    selectsColumnsAndLimits,
		"StreamsLargeResults":        streamsLargeResults,
		"RetriesTakeEffectOnce":      retriesTakeEffectOnce,
		"ConcurrentBatchesAreWhole":  concurrentBatchesAreWhole,
		"ColumnsGetTypesAndWiden":    columnsGetTypesAndWiden,
		"ManagesTables":              managesTables,
		"RefusesBadRequests":         refusesBadRequests,
		"RefusesPastLimits":          refusesPastLimits,
	} {
		t.Run(name, func(t *testing.T) {
			store := open(t)
			test(t, store)
			tables, err := store.Tables(t.Context())
			Must(t, err)
			for _, info := range tables {
				Must(t, store.Check(t.Context(), info.Name))
			}
		})
	}
}

var noon = time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)

// row returns a row at noon with attributes given as names and values in turn.
func row(id string, attrs ...any) table.Row {
	r := table.Row{Time: noon, Lon: 8.5, Lat: 47.25, ID: id, Attrs: map[string]any{}}
	for i := 0; i < len(attrs); i += 2 {
		r.Attrs[attrs[i].(string)] = attrs[i+1]
	}
	return r
}

// Refused fails the test unless err is of this kind and has all these words.
func Refused(t testing.TB, err error, kind fault.Kind, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one of kind %q with %q", err, kind, words)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Fatalf("the error %q does not say %q", err, word)
		}
	}
}

func agreesWithTheModel(t *testing.T, store query.Store) {
	r := NewRandom(7)
	var m Model
	for step := range uint64(60) {
		r.Widen = step > 30
		write := r.Change(t, "t", m, 200, query.RetryKey{Writer: "w", Seq: step + 1})
		Must(t, write.Do(store))
		if m = write.After; step%25 == 24 {
			Must(t, store.Compact(t.Context(), "t"))
		}
		m.Agree(t, store, query.Query{Table: "t", Selection: r.Selection(t)})
	}
	m.Agree(t, store, query.Query{Table: "t"})
}
