package region

import (
	"errors"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestTheFeedKeepsEntriesForTheirLife(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	node, err := Open("/data", Options{FS: vfs.NewMem()})
	must(err)
	defer func() { must(node.Close()) }()
	s, err := node.Create(nil)
	must(err)
	must(s.Note([]byte("kept")))
	for _, age := range []time.Duration{FeedLife - time.Minute, FeedLife + time.Minute} {
		must(s.expireFeed(time.Now().Add(age)))
		data, err := s.ReadFeed(t.Context(), FeedRequest{Note: []byte("k")})
		if arrivals, _, _ := DecodeArrivals(data); errors.Is(err, ErrExpired) != (age > FeedLife) || err == nil && string(arrivals[0].Note) != "kept" {
			t.Errorf("after %v the feed has %v (%v)", age, arrivals, err)
		}
	}
}
