// Package webmap serves the map's page, which needs nothing from another host but an optional basemap.
package webmap

import (
	"embed"
	"encoding/json/v2"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/pyro/pyro/fault"
)

//go:embed site
var site embed.FS

var mediaTypes = map[string]string{".js": "text/javascript", ".mjs": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".json": "application/json"}

// Handler serves "/" and "/map/". The basemap, unless empty, is the URL of raster tiles.
func Handler(basemap string) (http.Handler, error) {
	others := ""
	if basemap != "" {
		u, err := url.Parse(basemap)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(u.Host, ";,'") || !strings.Contains(basemap, "{z}") {
			return nil, fault.Invalid.Errorf("the basemap %q is not a URL of raster tiles, like https://tiles.example.com/{z}/{x}/{y}.png", basemap)
		}
		others = " " + u.Scheme + "://" + u.Host
	}
	policy := "default-src 'self'; img-src 'self' data: blob:" + others + "; connect-src 'self'" + others + "; worker-src 'self' blob:; base-uri 'none'; frame-ancestors 'none'"
	settings, err := json.Marshal(map[string]string{"basemap": basemap})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/map/")
		w.Header().Set("Content-Security-Policy", policy)
		if mediaType, ok := mediaTypes[path.Ext(name)]; ok {
			w.Header().Set("Content-Type", mediaType) // a machine's own table of types may be wrong
		}
		switch name {
		case "settings.json":
			_, _ = w.Write(settings) // only the caller could be told
		case "/":
			http.ServeFileFS(w, r, site, "site/index.html")
		default:
			http.ServeFileFS(w, r, site, "site/"+name)
		}
	}), err
}
