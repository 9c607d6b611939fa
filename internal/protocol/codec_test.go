package protocol

import (
	"bytes"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/api"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/internal/wire"
)

// The hand-written batch decoder must read a message as the generated code does.
func FuzzBatchesAgreeWithTheGeneratedCode(f *testing.F) {
	for seed := range uint64(6) {
		call := &api.Call{Request: &api.Call_Write{Write: &api.WriteRequest{Table: "t", Replace: true}}}
		packet, err := Encode(call, InCall, Batch(f, NewRandom(seed).Rows(int(seed*seed))...))
		Must(f, err)
		Must(f, (&WithBatch{Message: call, Path: InCall}).decode(*packet.data))
		f.Add(*packet.data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var want, rest api.Call
		in := WithBatch{Message: &rest, Path: InCall}
		if in.decode(data) != nil || in.Err != nil || proto.Unmarshal(data, &want) != nil || want.GetWrite().GetBatch() == nil {
			return
		}
		columns := want.GetWrite().Batch.Columns
		if rest.Request == nil {
			rest.Request = &api.Call_Write{Write: &api.WriteRequest{}}
		}
		if want.GetWrite().Batch = nil; !in.Found || len(in.Batch.Columns) != len(columns) || !proto.Equal(&want, &rest) {
			t.Fatalf("got %v with %d columns, want %v with %d", &rest, len(in.Batch.Columns), &want, len(columns))
		}
		for i, column := range columns {
			c := &in.Batch.Columns[i]
			if c.Name != column.Name || api.Type(c.Type) != column.Type || len(c.Nulls) != len(column.Nulls) ||
				!bytes.Equal(wire.AppendValues(nil, c), column.Values) || !bytes.Equal(wire.AppendLengths(nil, c), column.Lengths) {
				t.Fatalf("got %v, want %v", c, column)
			}
		}
	})
}
