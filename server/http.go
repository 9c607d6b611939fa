package server

import (
	"context"
	"crypto/tls"
	_ "embed"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/codes"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/internal/webmap"
	"github.com/pyro/pyro/region"
)

//go:embed openapi.json
var openAPI []byte

// exchange is a request that has passed the door.
type exchange struct {
	*Server
	ctx     context.Context
	client  *client
	w       http.ResponseWriter
	request *http.Request
	table   string
	// begun says that the status has been sent.
	begun bool
}

// route is a call of the HTTP API. It needs a right on the table in its path, if it has one.
type route struct {
	pattern string
	right   access.Right
	handle  func(*exchange) error
}

const tablePath = " /v1/tables/{table}"

var routes = []route{
	{"GET /v1/tables", access.Read, (*exchange).listTables},
	{"GET" + tablePath, access.Read, (*exchange).describeTable},
	{"POST" + tablePath + "/rows", access.Write, (*exchange).writeRows},
	{"DELETE" + tablePath + "/rows", access.Write, (*exchange).deleteRows},
	{"GET" + tablePath + "/rows", access.Read, (*exchange).queryRows},
	{"POST" + tablePath + "/query", access.Read, (*exchange).queryRows},
	{"GET" + tablePath + "/visits", access.Read, (*exchange).queryVisits},
	{"POST" + tablePath + "/visits", access.Read, (*exchange).queryVisits},
	{"GET" + tablePath + "/watch", access.Read, (*exchange).streamWatch},
	{"POST" + tablePath + "/watch", access.Read, (*exchange).streamWatch},
	{"GET" + tablePath + "/tiles.json", access.Read, (*exchange).describeTiles},
	{"GET" + tablePath + "/tiles/{z}/{x}/{y}", access.Read, (*exchange).drawTile},
	{"GET" + tablePath + "/regions", access.Read, (*exchange).listRegions},
	{"POST" + tablePath + "/cover", access.Read, (*exchange).drawCover},
}

func (s *Server) serveHTTP(listener net.Listener, certificate *tls.Config) error {
	site, err := webmap.Handler(s.config.Basemap)
	if err != nil {
		return err
	}
	mux, metrics := http.NewServeMux(), promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
	for _, r := range routes {
		mux.Handle(r.pattern, s.handler(r))
	}
	mux.Handle("GET /metrics", s.handler(route{"metrics", access.Read, func(e *exchange) error {
		withPatience(metrics).ServeHTTP(e.w, e.request)
		return nil
	}}))
	mux.HandleFunc("GET /v1/openapi.json", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", ask.JSON.MediaType)
		_, _ = w.Write(openAPI) // only the caller could be told
	})
	mux.Handle("GET /{$}", withPatience(site))
	mux.Handle("GET /map/", withPatience(site))
	gate, err := s.newGate(mux, certificate)
	if err != nil {
		return err
	}
	s.httpServer = &http.Server{
		Handler: gate, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelDebug),
	}
	if certificate != nil {
		listener = tls.NewListener(listener, certificate)
	}
	s.serve(func() error { return s.httpServer.Serve(listener) })
	return nil
}

// withPatience bounds an answer that is no query, and so is not watched for stalls.
func withPatience(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(time.Minute)) // the server's own writers can
		handler.ServeHTTP(w, r)
	})
}

type remoteAddress string

func (remoteAddress) Network() string  { return "tcp" }
func (a remoteAddress) String() string { return string(a) }

func (s *Server) handler(r route) http.HandlerFunc {
	meter := s.metrics.meter(r.pattern)
	return func(w http.ResponseWriter, request *http.Request) {
		start, secret := time.Now(), secretIn(request.Header.Get("Authorization"))
		if _, password, ok := request.BasicAuth(); ok {
			secret = password
		}
		c := &client{Caller: s.tokens.Caller(secret), address: remoteAddress(request.RemoteAddr)}
		c.store = access.Guard(s.store, c.Caller)
		e := &exchange{Server: s, ctx: context.WithValue(request.Context(), clientKey{}, c), client: c, w: w, request: request, table: request.PathValue("table")}
		_, err := c.Token()
		if err == nil && e.table != "" {
			err = c.Check(r.right, e.table)
		}
		if err == nil {
			err = e.run(r.handle)
		}
		if meter.since(start, &err); err != nil {
			e.fail(err)
		}
	}
}

func (e *exchange) run(handle func(*exchange) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = e.panicked(cause)
		}
	}()
	if err = handle(e); errors.As(err, new(ask.UsageError)) {
		err = fault.Invalid.Errorf("%w", err)
	}
	return err
}

func (s *Server) panicked(cause any) error {
	s.config.Logger.Error("a call panicked", "cause", cause, "stack", string(debug.Stack()))
	return errors.New("internal error; the server's log has the cause")
}

var statuses = map[codes.Code]int{
	codes.InvalidArgument: http.StatusBadRequest, codes.Unauthenticated: http.StatusUnauthorized, codes.PermissionDenied: http.StatusForbidden,
	codes.NotFound: http.StatusNotFound, codes.AlreadyExists: http.StatusConflict, codes.Aborted: http.StatusConflict,
	codes.ResourceExhausted: http.StatusRequestEntityTooLarge, codes.Unavailable: http.StatusServiceUnavailable,
	codes.FailedPrecondition: http.StatusInsufficientStorage,
}

// flagName matches how a message names a parameter to a user of the command.
var flagName = regexp.MustCompile(`(^| )--([a-z])`)

func withoutDashes(message string) string { return flagName.ReplaceAllString(message, "$1$2") }

func errorBody(err error) []byte {
	body, _ := json.Marshal(map[string]string{"error": withoutDashes(protocol.Status(err).Message())}) // a status is UTF-8
	return append(body, '\n')
}

func writeError(w http.ResponseWriter, err error) {
	status, known := statuses[protocol.Status(err).Code()]
	if strings.HasPrefix(err.Error(), region.ErrExpired.Error()) {
		status = http.StatusGone
	} else if !known {
		status = http.StatusInternalServerError
	}
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Del("Content-Disposition")
	w.Header().Set("Content-Type", ask.JSON.MediaType)
	w.WriteHeader(status)
	_, _ = w.Write(errorBody(err)) // only the caller could be told
}

// fail answers with an error. Once the status is out, it breaks the connection, so no client takes the part for the whole.
func (e *exchange) fail(err error) {
	if !e.begun {
		writeError(e.w, err)
		return
	}
	control := http.NewResponseController(e.w)
	_ = control.SetWriteDeadline(time.Now().Add(time.Second))
	if e.w.Header().Get("Content-Type") == eventStream {
		_, _ = e.w.Write([]byte("event: error\ndata: "))
	}
	_, _ = e.w.Write(append(errorBody(err), '\n'))
	_ = control.Flush()
	panic(http.ErrAbortHandler)
}

// end breaks off a write in progress.
func (e *exchange) end(error) { _ = http.NewResponseController(e.w).SetWriteDeadline(time.Now()) }

func (e *exchange) sendJSON(value any) error {
	body, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return err
	}
	e.w.Header().Set("Content-Type", ask.JSON.MediaType)
	_ = http.NewResponseController(e.w).SetWriteDeadline(time.Now().Add(time.Minute))
	e.begun = true
	_, err = e.w.Write(append(body, '\n'))
	return err
}
