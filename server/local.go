package server

import (
	"errors"
	"net"
	"os"
	"path/filepath"
)

// socketPath is in a folder of its own, whose mode is what keeps other users out.
func socketPath(dir string) string { return filepath.Join(dir, "run", "pyro.sock") }

// LocalAddress returns the address at which the owner of a data directory reaches the server
// that holds it, with every right and no token. It fails if no server has said that it does.
func LocalAddress(dir string) (string, error) {
	path, err := filepath.EvalSymlinks(socketPath(dir))
	if err == nil {
		path, err = filepath.Abs(path)
	}
	return "unix:" + path, err
}

func (s *Server) listenLocally() (net.Listener, error) {
	const longestSocketPath = 100
	path, err := filepath.Abs(socketPath(s.config.Dir))
	if err != nil {
		return nil, err
	}
	// This server holds the directory, so whatever is there was left by one that was killed.
	folder := filepath.Dir(path)
	if err := errors.Join(os.RemoveAll(path), os.MkdirAll(folder, 0o700), os.Chmod(folder, 0o700)); err != nil {
		return nil, err
	}
	if folder, err = filepath.EvalSymlinks(folder); err != nil {
		return nil, err
	}
	path = filepath.Join(folder, filepath.Base(path))
	s.cleanUp = append(s.cleanUp, func() error { return os.RemoveAll(path) })
	if len(path) <= longestSocketPath {
		return net.Listen("unix", path)
	}
	short, err := os.MkdirTemp("", "pyro")
	if err != nil {
		return nil, err
	}
	s.cleanUp = append(s.cleanUp, func() error { return os.RemoveAll(short) })
	target := filepath.Join(short, "s")
	if err := os.Symlink(target, path); err != nil {
		return nil, err
	}
	return net.Listen("unix", target)
}
