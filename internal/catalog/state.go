package catalog

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/pyro/pyro/fault"
)

const formatVersion = 1

// Keys in etcd, below the cluster's prefix. None is ever deleted, so those with a newer revision are all that has changed.
const (
	settingsKey  = "settings"
	tokensKey    = "tokens"
	serverPrefix = "servers/"
	tablePrefix  = "tables/"
	// changeKey is written by every change, which is made only if nobody has written it meanwhile.
	changeKey = "change"
)

// Record is a key of the catalog.
type Record struct {
	Key      string
	Value    jsontext.Value
	Revision int64
}

// Settings is what holds for the whole cluster.
type Settings struct {
	Version int
	// ShardBytes is the size at which a shard splits.
	ShardBytes int64
	// Etcd lists the URLs of an outside etcd. Without one, it is embedded.
	Etcd []string `json:",omitempty"`
}

// Server is a member of the cluster.
type Server struct {
	ID uint64
	// Address is where clients reach it. Its other ports follow from that.
	Address string
	Zone    string `json:",omitzero"`
	// Etcd is its member's id in the embedded etcd, or 0.
	Etcd     uint64 `json:",omitzero"`
	Draining bool   `json:",omitzero"`
	Removed  bool   `json:",omitzero"`
}

// Table is a table's schema, and where it began.
type Table struct {
	ID         uint64
	Definition jsontext.Value `json:",omitzero"`
	// First lists the servers that make its first shard, the leader first.
	First []uint64 `json:",omitempty"`
	// Pins has the servers that users want to lead some shards, by their first keys.
	Pins     map[uint64]uint64 `json:",omitempty"`
	Dropped  bool              `json:",omitzero"`
	Revision int64             `json:"-"`
}

// State is the catalog at one revision. It is never changed.
type State struct {
	Revision int64
	Settings Settings
	Servers  map[uint64]Server
	Tables   map[uint64]Table
	Tokens   jsontext.Value
	records  map[string]Record
}

// Since returns the records that are newer than a revision.
func (s *State) Since(revision int64) (records []Record) {
	if revision >= s.Revision {
		return nil
	}
	for _, r := range s.records {
		if r.Revision > revision {
			records = append(records, r)
		}
	}
	return records
}

// with returns the state after some records, which must be all that are newer than it up to some revision.
func (s *State) with(records []Record) (*State, error) {
	next := &State{Revision: s.Revision, Settings: s.Settings, Tokens: s.Tokens, Servers: map[uint64]Server{}, Tables: map[uint64]Table{}, records: map[string]Record{}}
	maps.Copy(next.Servers, s.Servers)
	maps.Copy(next.Tables, s.Tables)
	maps.Copy(next.records, s.records)
	for _, r := range records {
		if r.Revision <= s.Revision {
			continue
		}
		next.records[r.Key], next.Revision = r, max(next.Revision, r.Revision)
		if err := next.decode(r); err != nil {
			return nil, fault.Corrupt.Errorf("the catalog's key %q is damaged: %w", r.Key, err)
		}
	}
	if version := next.Settings.Version; version != formatVersion && next.Revision > 0 {
		return nil, fmt.Errorf("the catalog has version %d, and this Pyro reads version %d", version, formatVersion)
	}
	return next, nil
}

func (s *State) decode(r Record) (err error) {
	switch {
	case r.Key == settingsKey:
		s.Settings = Settings{}
		err = json.Unmarshal(r.Value, &s.Settings)
	case r.Key == tokensKey:
		s.Tokens = r.Value
	case strings.HasPrefix(r.Key, serverPrefix):
		var server Server
		err = json.Unmarshal(r.Value, &server)
		s.Servers[server.ID] = server
	case strings.HasPrefix(r.Key, tablePrefix):
		t := Table{Revision: r.Revision}
		err = json.Unmarshal(r.Value, &t)
		s.Tables[t.ID] = t
	}
	return err
}

// Change is some keys to write together.
type Change map[string]any

// SetSettings adds the settings to the change.
func (c Change) SetSettings(s Settings) {
	s.Version = formatVersion
	c[settingsKey] = s
}

// SetTokens adds the tokens to the change.
func (c Change) SetTokens(tokens jsontext.Value) { c[tokensKey] = tokens }

// SetServer adds a server to the change.
func (c Change) SetServer(s Server) { c[serverPrefix+strconv.FormatUint(s.ID, 10)] = s }

// SetTable adds a table to the change.
func (c Change) SetTable(t Table) { c[tablePrefix+strconv.FormatUint(t.ID, 16)] = t }
