package consensus

import (
	"reflect"
	"testing"

	"github.com/pyro/pyro/translator"
)

// The first version of each stored form, which every later Pyro must read.
const (
	firstNote  = "\x01\x07\x02\x09\x03\x0b\x0a\x02\x01\x02\x01\x83\x80\x80\x80\x30"
	firstVote  = "\x01\x04\x02\x0c\x0a\x01"
	firstEntry = "\x01\x63\x07\x02\x09\x00\x01\x0a\x02{}rows"
)

func TestFirstFormatsAreRead(t *testing.T) {
	span := translator.Span{From: 2, To: 9}
	note, noteErr := decodeApplied([]byte(firstNote))
	v, voteErr := decodeVote([]byte(firstVote))
	e, entryErr := decodeEntry([]byte(firstEntry))
	got := []any{note, v, e, noteErr, voteErr, entryErr}
	want := []any{
		applied{Descriptor{Table: 7, Span: span, Epoch: 3, Voters: []uint64{1, 2}, Learners: []uint64{3<<32 | 3}}, 11, 5},
		vote{term: 4, candidate: 2, commit: 12, cutIndex: 10, cutTerm: 1},
		entry{Table: 7, Span: span, Revision: 5, Condition: []byte("{}"), NewRows: true, proposal: 99, command: []byte("rows")},
		nil, nil, nil,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func FuzzRecords(f *testing.F) {
	for _, seed := range []string{firstNote, firstVote, firstEntry} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = decodeStored(1, data)
		if note, err := decodeApplied(data); err == nil {
			if again, _ := decodeApplied(note.encode()); !reflect.DeepEqual(again, note) {
				t.Errorf("%+v comes back as %+v", note, again)
			}
		}
		if v, err := decodeVote(data); err == nil {
			if again, _ := decodeVote(v.encode()); again != v {
				t.Errorf("%+v comes back as %+v", v, again)
			}
		}
		if e, err := decodeEntry(data); err == nil {
			again, _ := decodeEntry(append(e.encode(), e.command...))
			if again.proposal = e.proposal; !reflect.DeepEqual(again, e) {
				t.Errorf("%+v comes back as %+v", e, again)
			}
		}
	})
}
