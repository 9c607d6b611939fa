// Package s3 keeps backups in Amazon S3, or in any store that speaks its protocol.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/fault"
)

type target struct {
	client         *minio.Client
	bucket, prefix string
	// patience is how long a body may stall.
	patience time.Duration
}

// Open returns the target at s3://BUCKET/PREFIX. The bucket must exist.
//
// It finds the endpoint, the region and the credentials as Amazon's tools do: in the variables AWS_ENDPOINT_URL, AWS_REGION,
// AWS_ACCESS_KEY_ID and so on, then in the shared credentials file, and last, on Amazon's own S3, from the machine's role.
func Open(address string) (backup.Target, error) {
	rest, ok := strings.CutPrefix(address, "s3://")
	bucket, prefix, _ := strings.Cut(rest, "/")
	if !ok || bucket == "" {
		return nil, fault.Invalid.Errorf("%q is not s3://BUCKET/PREFIX", address)
	}
	given := cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
	endpoint, err := url.Parse(cmp.Or(given, "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, fault.Invalid.Errorf("AWS_ENDPOINT_URL is %q: give one like https://s3.example.com", given)
	}
	sources := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	if given == "" && !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		sources = append(sources, &credentials.IAM{})
	}
	client, err := minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(sources), Secure: endpoint.Scheme == "https",
		Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	return &target{client, bucket, prefix, time.Minute}, err
}

func (t *target) explain(name string, err error) error {
	if err == nil {
		return nil
	} else if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return fmt.Errorf("s3://%s/%s%s: %w", t.bucket, t.prefix, name, err)
}

// Put sends a file in one request, which may have 5 GiB. So a killed backup leaves no parts that nothing lists,
// and the library can send it again from its start.
func (t *target) Put(ctx context.Context, name string, data []byte) error {
	_, err := t.client.PutObject(ctx, t.bucket, t.prefix+name, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{DisableMultipart: true, SendContentMd5: true})
	return t.explain(name, err)
}

// Get tries again if a body breaks off or stalls, since the library repeats only a request that has had no answer.
func (t *target) Get(ctx context.Context, name string) (_ []byte, err error) {
	const attempts = 3
	var data bytes.Buffer
	for range attempts {
		var answered bool
		if answered, err = t.fetch(ctx, name, &data); err == nil || !answered {
			break
		}
	}
	return data.Bytes(), t.explain(name, err)
}

func (t *target) fetch(ctx context.Context, name string, data *bytes.Buffer) (answered bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	body, info, _, err := minio.Core{Client: t.client}.GetObject(ctx, t.bucket, t.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		return false, err
	}
	defer func() { _ = body.Close() }()
	stall := time.AfterFunc(t.patience, func() { cancel(fmt.Errorf("no byte came for %v", t.patience)) })
	defer stall.Stop()
	data.Reset()
	data.Grow(int(min(max(info.Size, 0), 1<<30)) + bytes.MinRead)
	if _, err = data.ReadFrom(watched{body, stall, t.patience}); err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return true, err
}

// watched puts a timer off with every read.
type watched struct {
	body     io.Reader
	stall    *time.Timer
	patience time.Duration
}

func (w watched) Read(data []byte) (int, error) {
	w.stall.Reset(w.patience)
	return w.body.Read(data)
}

func (t *target) List(ctx context.Context, folder string) (map[string]backup.Object, error) {
	prefix, objects := t.prefix+folder+"/", map[string]backup.Object{}
	for object := range t.client.ListObjectsIter(ctx, t.bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, t.explain(folder, object.Err)
		}
		objects[strings.TrimPrefix(object.Key, prefix)] = backup.Object{Written: object.LastModified, Size: object.Size}
	}
	return objects, ctx.Err() // a listing that is cancelled just ends
}

func (t *target) Delete(ctx context.Context, name string) error {
	return t.explain(name, t.client.RemoveObject(ctx, t.bucket, t.prefix+name, minio.RemoveObjectOptions{}))
}
