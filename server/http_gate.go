package server

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/pyro/pyro/fault"
)

// gate keeps other sites' pages from using a visitor's way to the server. A page can name
// the server in a request, or point a name of its own at the server's address.
type gate struct {
	*Server
	next        http.Handler
	hosts       []string
	certificate *x509.Certificate
}

func (s *Server) newGate(next http.Handler, certificate *tls.Config) (*gate, error) {
	httpHost := (&url.URL{Host: s.config.HTTP}).Hostname()
	g := &gate{Server: s, next: next, hosts: slices.Concat(s.names(), s.config.AllowHosts, []string{httpHost})}
	if certificate != nil {
		g.certificate = certificate.Certificates[0].Leaf
	}
	for _, origin := range s.config.AllowOrigins {
		if u, err := url.Parse(origin); origin != "*" && (err != nil || u.Host == "" || u.Scheme+"://"+u.Host != origin) {
			return nil, fault.Invalid.Errorf("%q is no origin: give a scheme and a host without a path, like https://maps.example.com", origin)
		}
	}
	return g, nil
}

func (g *gate) knows(host string) bool {
	name := strings.TrimSuffix((&url.URL{Host: host}).Hostname(), ".")
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	return slices.ContainsFunc(g.hosts, func(own string) bool { return own != "" && strings.EqualFold(own, name) }) ||
		g.certificate != nil && g.certificate.VerifyHostname(name) == nil
}

func (g *gate) allows(origin string) bool {
	return origin != "" && slices.ContainsFunc(g.config.AllowOrigins, func(allowed string) bool { return allowed == "*" || strings.EqualFold(allowed, origin) })
}

// isForeign goes by what a browser says of the page. Other programs say nothing.
func isForeign(r *http.Request, origin string) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		_, host, _ := strings.Cut(origin, "://")
		return origin != "" && !strings.EqualFold(host, r.Host)
	}
	return r.URL.Path != "/" // any page may link to the map
}

var noSniffing, noStoring = []string{"nosniff"}, []string{"no-store"}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header, origin := w.Header(), r.Header.Get("Origin")
	header["X-Content-Type-Options"], header["Cache-Control"] = noSniffing, noStoring
	switch {
	// A scraper with a token may use any name.
	case !g.knows(r.Host) && (r.URL.Path != "/metrics" || len(g.tokens.List()) == 0):
		writeError(w, fault.Denied.Errorf("this server does not go by the name %.80q; to allow that, start it with the flag '--allow-host'", r.Host))
	case g.allows(origin):
		header.Set("Access-Control-Allow-Origin", origin)
		header.Set("Access-Control-Expose-Headers", statsHeader+", "+warningHeader+", Content-Disposition")
		if header.Set("Vary", "Origin"); r.Method != http.MethodOptions {
			g.next.ServeHTTP(w, r)
			return
		}
		header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
		header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Content-Encoding, Last-Event-ID")
		header.Set("Access-Control-Max-Age", "600")
		w.WriteHeader(http.StatusNoContent)
	case isForeign(r, origin):
		writeError(w, fault.Denied.Errorf("a page from another origin may not use this server; to allow that, start it with the flag '--allow-origin'"))
	default:
		g.next.ServeHTTP(w, r)
	}
}
