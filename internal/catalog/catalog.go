// Package catalog keeps a cluster's servers, tables and tokens in etcd, and a copy of them on each server.
//
// Only changes need etcd. Servers pass new records to each other, and each starts from its copy.
package catalog

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/semaphore"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/private"
)

// Catalog is one server's view. It is safe for concurrent use.
type Catalog struct {
	Etcd *Client
	// Changed, if set, is told of each state before anyone else can see it.
	Changed func(*State) error

	path, prefix, authorKey string
	state                   atomic.Pointer[State]
	learning                sync.Mutex
	changing                *semaphore.Weighted
}

// Open reads a server's copy of the catalog, if it has one.
func Open(path string, cluster, server uint64) (*Catalog, error) {
	c := &Catalog{path: path, prefix: fmt.Sprintf("/pyro/%016x/catalog/", cluster), changing: semaphore.NewWeighted(1)}
	c.authorKey = fmt.Sprintf("/pyro/%016x/authors/%d", cluster, server)
	var records []Record
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &records)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	state, err := new(State).with(records)
	c.state.Store(state)
	return c, err
}

// State returns the newest state that this server knows.
func (c *Catalog) State() *State { return c.state.Load() }

// Learn takes all records that another copy has beyond some state of this one.
func (c *Catalog) Learn(records []Record) error {
	if len(records) == 0 {
		return nil
	}
	c.learning.Lock()
	defer c.learning.Unlock()
	next, err := c.State().with(records)
	if err != nil || next.Revision == c.State().Revision {
		return err
	}
	data, err := json.Marshal(next.Since(0))
	if err == nil {
		err = private.WriteFile(c.path, data)
	}
	if err == nil && c.Changed != nil {
		err = c.Changed(next)
	}
	if err == nil {
		c.state.Store(next)
	}
	return err
}

// Refresh brings the copy up to date with etcd.
func (c *Catalog) Refresh(ctx context.Context) error {
	known := c.State().Revision
	var response *clientv3.TxnResponse
	err := c.Etcd.Try(ctx, func(ctx context.Context, etcd *clientv3.Client) (err error) {
		newer := clientv3.OpGet(c.prefix, clientv3.WithPrefix(), clientv3.WithMinModRev(known+1))
		response, err = etcd.Txn(ctx).If(c.isAt(known)).Else(newer).Commit()
		return err
	})
	if err != nil || response.Succeeded {
		return err
	}
	var records []Record
	for _, pair := range response.Responses[0].GetResponseRange().Kvs {
		records = append(records, Record{strings.TrimPrefix(string(pair.Key), c.prefix), pair.Value, pair.ModRevision})
	}
	if records == nil {
		return fault.Corrupt.Errorf("etcd has an older catalog than this server's revision %d, so it has lost data", known)
	}
	return c.Learn(records)
}

func (c *Catalog) isAt(revision int64) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(c.prefix+changeKey), "=", revision)
}

// Update makes the change that decide works out from the newest state, and has it decide again if another comes first.
func (c *Catalog) Update(ctx context.Context, decide func(*State, Change) error) error {
	if err := c.changing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.changing.Release(1)
	for {
		if err := c.Refresh(ctx); err != nil {
			return err
		}
		state, change := c.State(), Change{}
		if err := decide(state, change); err != nil || len(change) == 0 {
			return err
		}
		made, err := c.commit(ctx, state.Revision, change)
		if err != nil {
			return fmt.Errorf("%w; the change may or may not have been made", err)
		} else if made {
			return c.Refresh(ctx)
		}
	}
}

// commit signs its change, so that an attempt which follows a lost answer can tell whose change came first.
func (c *Catalog) commit(ctx context.Context, revision int64, change Change) (made bool, err error) {
	signature := strconv.Quote(rand.Text())
	puts := []clientv3.Op{clientv3.OpPut(c.prefix+changeKey, signature), clientv3.OpPut(c.authorKey, signature)}
	for key, value := range change {
		data, err := json.Marshal(value)
		if err != nil {
			return false, err
		}
		puts = append(puts, clientv3.OpPut(c.prefix+key, string(data)))
	}
	err = c.Etcd.Try(ctx, func(ctx context.Context, etcd *clientv3.Client) error {
		response, err := etcd.Txn(ctx).If(c.isAt(revision)).Then(puts...).Else(clientv3.OpGet(c.authorKey)).Commit()
		if err != nil {
			return err
		}
		if made = response.Succeeded; !made {
			last := response.Responses[0].GetResponseRange().Kvs
			made = len(last) > 0 && string(last[0].Value) == signature
		}
		return nil
	})
	return made, err
}
