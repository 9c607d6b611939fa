// Package pgwire serves SQL sessions over PostgreSQL's protocol, whose messages come from pgproto3.
package pgwire

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/statement"
	"github.com/pyro/pyro/table"
)

const (
	greetingTime  = 10 * time.Second
	greetingBytes = 10_000
	mostSessions  = 4096
)

// Server serves the connections of one listener.
type Server struct {
	// TLS, if set, is required of every client.
	TLS *tls.Config
	// Admit returns what a client with this password works on. It is first tried with none.
	// breakOff ends the session if it is waiting for the client to read.
	Admit func(password string, from net.Addr, breakOff func()) (statement.Env, error)
	// Finished is told of each statement, and Panicked turns a panic into the session's last error.
	Finished func(start time.Time, err error)
	Panicked func(cause any) error
	// Stall is how long a client may keep a statement waiting.
	Stall time.Duration

	mu       sync.Mutex
	sessions map[string]*session // by the key that cancels their statement
	closing  bool
	running  sync.WaitGroup
}

// Serve returns once the listener is closed.
func (s *Server) Serve(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // as when out of file descriptors
			continue
		}
		s.start(conn)
	}
}

// start serves one connection in the background.
func (s *Server) start(conn net.Conn) {
	c := &session{server: s, raw: conn, conn: conn, key: make([]byte, 8), statements: map[string]*prepared{}, portals: map[string]*portal{}}
	_, _ = rand.Read(c.key) // it never fails
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing || len(s.sessions) >= mostSessions {
		_ = conn.Close() // nothing was sent
		return
	} else if s.sessions == nil {
		s.sessions = map[string]*session{}
	}
	s.sessions[string(c.key)] = c
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, string(c.key))
	})
}

func (s *Server) each(do func(*session)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closing = true
	for _, c := range s.sessions {
		do(c)
	}
}

// Shutdown ends every session: at once if it is idle, and else after its statement or when ctx ends.
func (s *Server) Shutdown(ctx context.Context) {
	s.each((*session).leave)
	defer context.AfterFunc(ctx, func() {
		s.each(func(c *session) {
			c.interrupt()
			_ = c.raw.Close() // its own goroutine may have
		})
	})()
	s.running.Wait()
}

// greet takes a client as far as its first statement. It reports false for one that only came to cancel.
func (c *session) greet() (bool, error) {
	_ = c.raw.SetDeadline(time.Now().Add(greetingTime)) // a closed connection fails at the read
	c.use(c.raw)
	for {
		message, err := c.in.ReceiveStartupMessage()
		if err != nil {
			return false, err
		}
		switch m := message.(type) {
		case *pgproto3.StartupMessage:
			return true, c.admit(m)
		case *pgproto3.CancelRequest:
			c.server.mu.Lock()
			defer c.server.mu.Unlock()
			if other := c.server.sessions[string(append(byteOrder.AppendUint32(nil, m.ProcessID), m.SecretKey...))]; other != nil {
				other.interrupt()
			}
			return false, nil
		case *pgproto3.SSLRequest:
			if c.server.TLS != nil && c.conn == c.raw {
				_, err = c.raw.Write([]byte{'S'})
				c.use(tls.Server(c.raw, c.server.TLS)) // what was sent ahead in the clear goes with the old reader
				break
			}
			_, err = c.conn.Write([]byte{'N'})
		default:
			_, err = c.conn.Write([]byte{'N'})
		}
		if err != nil {
			return false, err
		}
	}
}

func (c *session) use(conn net.Conn) {
	c.conn, c.in = conn, pgproto3.NewBackend(conn, conn)
	c.in.SetMaxBodyLen(greetingBytes)
}

func (c *session) admit(m *pgproto3.StartupMessage) error {
	if c.server.TLS != nil && c.conn == c.raw {
		return fault.Unauthenticated.Errorf("this server needs TLS; give sslmode=verify-full and its CA file as sslrootcert")
	} else if m.ProtocolVersion != pgproto3.ProtocolVersion30 {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30})
	}
	env, err := c.server.Admit("", c.raw.RemoteAddr(), c.breakOff)
	if err != nil {
		env, err = c.askPassword()
	}
	if err != nil {
		return err
	}
	env.User, env.Database = m.Parameters["user"], m.Parameters["database"]
	c.Session = statement.NewSession(env)
	for word := range strings.FieldsSeq(m.Parameters["options"]) {
		if name, setting, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "-c"), "--"), "="); ok {
			m.Parameters[name] = setting
		}
	}
	for name, setting := range m.Parameters {
		if err := c.Set(name, setting); err != nil {
			return err
		}
	}
	c.send(&pgproto3.AuthenticationOk{})
	for _, name := range statement.Reported {
		c.send(&pgproto3.ParameterStatus{Name: name, Value: c.Setting(name)})
	}
	c.send(&pgproto3.BackendKeyData{ProcessID: byteOrder.Uint32(c.key), SecretKey: c.key[4:]})
	c.in.SetMaxBodyLen(table.MaxBatchBytes)
	c.reportedZone = c.LastZone()
	return errors.Join(c.ready(), c.raw.SetDeadline(time.Time{}))
}

func (c *session) askPassword() (statement.Env, error) {
	c.send(&pgproto3.AuthenticationCleartextPassword{})
	if err := errors.Join(c.flush(), c.in.SetAuthType(pgproto3.AuthTypeCleartextPassword)); err != nil {
		return statement.Env{}, err
	}
	message, err := c.in.Receive()
	if password, ok := message.(*pgproto3.PasswordMessage); ok && err == nil {
		return c.server.Admit(password.Password, c.raw.RemoteAddr(), c.breakOff)
	}
	return statement.Env{}, errors.Join(fault.Unauthenticated.Errorf("give a token as the password"), err)
}
