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

func TestFeedRecordsOfEveryVersionLoad(t *testing.T) {
	node, err := Open("/data", Options{FS: vfs.NewMem()})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = node.Close() }()
	s := node.newShard(1)
	for record, want := range map[string]feed{
		"\x01\x03\x09\x80\x01":     {First: 3, Next: 9, Until: 64},
		"\x01\x03\x09\x05\x80\x01": {First: 3, Next: 9, Until: 64, Purged: 5},
		"\x02\x03\x09\x05\x80\x01": {First: 3, Next: 9, Until: 64, Purged: 5},
	} {
		c := node.log.begin()
		c.set(logKey(keyFeed, s.id), []byte(record))
		if err := errors.Join(node.log.commit(c), s.loadFeed()); err != nil || s.feed != want {
			t.Errorf("%q gives %+v (%v)", record, s.feed, err)
		}
	}
}
