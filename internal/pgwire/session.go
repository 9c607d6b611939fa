package pgwire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/statement"
	"github.com/pyro/pyro/table"
)

var byteOrder = binary.BigEndian

const flushBytes = 64 << 10

// withoutNul keeps a text from ending its field of a message.
var withoutNul = strings.NewReplacer("\x00", `\x00`)

// coded is an error of the protocol, with its SQLSTATE code.
type coded struct{ code, text string }

func (e coded) Error() string { return e.text }

// session is one connection.
type session struct {
	*statement.Session
	server    *Server
	raw, conn net.Conn
	key       []byte
	in        *pgproto3.Backend
	out       []byte
	// broken is why the connection cannot go on.
	broken       error
	reportedZone *time.Location

	statements    map[string]*prepared
	preparedBytes int
	portals       map[string]*portal
	// skipping drops messages up to the next Sync, after an error.
	skipping bool
	// writesBefore is the session's count at the start of a batch, which PostgreSQL would undo whole.
	writesBefore int

	writing atomic.Bool
	mu      sync.Mutex
	cancel  context.CancelCauseFunc // set while a statement runs
	leaving bool
}

func (c *session) serve() {
	defer func() {
		if cause := recover(); cause != nil {
			c.broken = c.server.Panicked(cause)
		}
		c.closePortals()
		if c.broken != nil {
			c.report("FATAL", c.broken)
			_ = c.raw.SetWriteDeadline(time.Now().Add(time.Second))
			_, _ = c.conn.Write(c.out) // the client may be gone
		}
		_ = c.conn.Close()
	}()
	var stays bool
	for stays, c.broken = c.greet(); stays && c.broken == nil; {
		message, err := c.in.Receive()
		if _, ends := message.(*pgproto3.Terminate); ends {
			return
		} else if c.broken = c.explain(err); c.broken == nil {
			c.handle(message)
		}
	}
}

// explain says why a message could not be read.
func (c *session) explain(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		return nil
	case c.leaving:
		return coded{"57P01", "the server is shutting down"}
	case errors.As(err, new(*pgproto3.ExceededMaxBodyLenErr)):
		return fault.Limit.Errorf("the message is larger than %d MiB, which is the limit", table.MaxBatchBytes>>20)
	}
	return coded{"08P01", err.Error()}
}

// leave makes the next read fail, unless a statement runs: then the one after it.
func (c *session) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.leaving = true; c.cancel == nil {
		_ = c.raw.SetReadDeadline(time.Now()) // it may be closed
	}
}

func (c *session) interrupt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancel != nil {
		c.cancel(fault.Aborted.Errorf("canceling statement due to user request"))
	}
}

// setCancel marks the start of work, or with nil its end.
func (c *session) setCancel(cancel context.CancelCauseFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cancel = cancel; cancel == nil && c.leaving {
		_ = c.raw.SetReadDeadline(time.Now()) // it may be closed
	}
}

func (c *session) handle(message pgproto3.FrontendMessage) {
	var err error
	switch m := message.(type) {
	case *pgproto3.Sync:
		c.skipping = false
		c.broken = c.ready()
	case *pgproto3.Flush:
		c.broken = c.flush()
	case *pgproto3.CopyData, *pgproto3.CopyDone, *pgproto3.CopyFail: // of a COPY that has failed
	case *pgproto3.Query:
		if c.skipping {
			return
		} else if err := c.query(m.String); err != nil {
			c.report("ERROR", err)
		}
		c.broken = errors.Join(c.broken, c.ready())
	default:
		if !c.skipping {
			err = c.extended(message)
		}
	}
	if err != nil {
		c.report("ERROR", err)
		c.skipping = true
	}
	if err != nil || len(c.out) > flushBytes {
		c.broken = errors.Join(c.broken, c.flush())
	}
}

func (c *session) send(message pgproto3.BackendMessage) {
	out, err := message.Encode(c.out)
	if c.broken = errors.Join(c.broken, err); err == nil {
		c.out = out
	}
}

func (c *session) flush() error {
	if len(c.out) > flushBytes { // less fits the socket's buffer, unless the client sends without ever reading
		_ = c.raw.SetWriteDeadline(time.Now().Add(c.server.Stall))
		defer func() { _ = c.raw.SetWriteDeadline(time.Time{}) }()
	}
	c.writing.Store(true)
	_, err := c.conn.Write(c.out)
	c.writing.Store(false)
	if c.out = c.out[:0]; cap(c.out) > 4*flushBytes {
		c.out = nil
	}
	return err
}

func (c *session) breakOff() {
	if c.writing.Load() {
		_ = c.raw.Close() // the write reports it
	}
}

func (c *session) report(severity string, err error) {
	code := statement.State(err)
	if own, ok := errors.AsType[coded](err); ok {
		code = own.code
	}
	text := err.Error()
	if c.Session != nil && !c.InTransaction() && c.Writes() > c.writesBefore && code != "25001" {
		text += fmt.Sprintf("\nWhat was sent with this statement has made %d writes, which stay.", c.Writes()-c.writesBefore)
	}
	c.send(&pgproto3.ErrorResponse{Severity: severity, SeverityUnlocalized: severity, Code: code, Message: withoutNul.Replace(text)})
}

func (c *session) ready() error {
	// Drivers convert times to the zone that they were last told of.
	if zone := c.LastZone(); zone != c.reportedZone {
		c.reportedZone = zone
		c.send(&pgproto3.ParameterStatus{Name: "TimeZone", Value: zone.String()})
	}
	status := byte('T')
	if c.writesBefore = c.Writes(); !c.InTransaction() {
		status = 'I'
		c.closePortals()
	}
	c.send(&pgproto3.ReadyForQuery{TxStatus: status})
	return c.flush()
}

// query runs the statements of a simple query, up to the first that fails.
func (c *session) query(text string) error {
	all, err := statement.Parse(text)
	if err == nil && len(all) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
	}
	for i := 0; i < len(all) && err == nil; i++ {
		p := &portal{prepared: &prepared{Prepared: all[i]}, simple: true}
		err = c.execute(p, 0)
		p.close()
	}
	return err
}
