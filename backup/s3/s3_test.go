package s3

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestADownloadThatStallsIsGivenUp(t *testing.T) {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "the start")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer store.Close()
	t.Setenv("AWS_ENDPOINT_URL_S3", store.URL)
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "secret")
	opened, err := Open("s3://bucket")
	if err != nil {
		t.Fatal(err)
	}
	opened.(*target).patience = 20 * time.Millisecond
	if _, err := opened.Get(t.Context(), "file"); err == nil || !strings.Contains(err.Error(), "no byte came") {
		t.Errorf("it ends with %v", err)
	}
}
