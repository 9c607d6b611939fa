package systems

import (
	"context"
	"errors"
	"os/exec"

	"github.com/redis/go-redis/v9"
)

var redisPackage = condaPackage{"redis", "redis-server", "redis-server"}

// Redis is a running server that logs its writes, and a client of it.
type Redis struct {
	*redis.Client
	server *server
}

// StartRedis installs it if need be.
func StartRedis(ctx context.Context, dir string, connections int) (*Redis, error) {
	port, err := freePort()
	if err = errors.Join(err, redisPackage.install(ctx)); err != nil {
		return nil, err
	}
	r := &Redis{}
	cmd := exec.CommandContext(ctx, redisPackage.bin("redis-server"), "--bind", "127.0.0.1", "--port", port, "--dir", dir, "--appendonly", "yes", "--save", "")
	if r.server, err = startServer(cmd, port, listens); err != nil {
		return nil, err
	}
	r.Client = redis.NewClient(&redis.Options{Addr: r.server.address, PoolSize: connections})
	return r, nil
}

// Close stops the server.
func (r *Redis) Close() error { return errors.Join(r.Client.Close(), r.server.Close()) }
