package client

import (
	"slices"
	"time"

	"google.golang.org/grpc/connectivity"
)

// anyTable stands for the table of a call that no server does better than another.
const anyTable = ""

// route returns the server to try first.
func (c *Client) route(table string) *link {
	if len(c.links) > 1 {
		if hinted, ok := c.hints.Load(table); ok {
			return hinted.(*link)
		}
	}
	return c.current.Load()
}

// takeHint sends a table's next calls to the server that did this one's work. That must be one of the
// caller's own addresses, since the token goes with each call.
func (c *Client) takeHint(table, address string) {
	const shunned = 5 * time.Second
	i := slices.IndexFunc(c.links, func(l *link) bool { return l.address == address })
	if i < 0 || table == anyTable {
		return
	}
	// Its peers may reach a server that this client cannot.
	if l := c.links[i]; l.conn.GetState() != connectivity.Ready {
		l.conn.Connect()
	} else if time.Since(*l.failed.Load()) > shunned {
		c.hints.Store(table, l)
	}
}

// leave steers all calls away from a server that was unavailable.
func (c *Client) leave(l *link) {
	l.dropSessions()
	l.failed.Store(new(time.Now()))
	for table, hinted := range c.hints.Range {
		if hinted == l {
			c.hints.CompareAndDelete(table, l)
		}
	}
	c.current.CompareAndSwap(l, mostPromising(c.links))
}

// mostPromising returns the server whose last failure is longest ago.
func mostPromising(links []*link) *link {
	return slices.MinFunc(links, func(a, b *link) int { return a.failed.Load().Compare(*b.failed.Load()) })
}
