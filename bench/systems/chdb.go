package systems

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>

static void *call1(void *f, void *a) { return ((void *(*)(void *))f)(a); }
static size_t callSize(void *f, void *a) { return ((size_t (*)(void *))f)(a); }
static void callFlag(void *f, int on) { ((void (*)(int))f)(on); }
static void *callConnect(void *f, int n, char **args) { return ((void *(*)(int, char **))f)(n, args); }
static void *callQuery(void *f, void *connection, char *text, char *format) {
	return ((void *(*)(void *, char *, char *))f)(*(void **)connection, text, format);
}
*/
import "C"

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"unsafe"
)

// chdb is ClickHouse as a library. It is loaded at run time, so that the harness builds without it.
type chdb struct{ connect, query, failure, buffer, length, destroy, disconnect unsafe.Pointer }

func chdbPattern() string {
	return filepath.Join(peerDir("chdb"), "node_modules", "@chdb", "*", "libchdb.so")
}

func installClickHouse(ctx context.Context) error {
	return installUnless(ctx, chdbPattern(), "npm", "install", "--ignore-scripts", "--prefix", peerDir("chdb"), "chdb@3.4.0")
}

func loadChdb() (*chdb, error) {
	paths, _ := filepath.Glob(chdbPattern())
	if paths == nil {
		return nil, fmt.Errorf("there is no %s", chdbPattern())
	}
	handle := C.dlopen(C.CString(paths[0]), C.RTLD_NOW)
	if handle == nil {
		return nil, errors.New(C.GoString(C.dlerror()))
	}
	var lib chdb
	var signals unsafe.Pointer
	for name, function := range map[string]*unsafe.Pointer{
		"connect": &lib.connect, "query": &lib.query, "result_error": &lib.failure, "result_buffer": &lib.buffer, "result_length": &lib.length,
		"destroy_query_result": &lib.destroy, "close_conn": &lib.disconnect, "set_signal_handlers_enabled": &signals,
	} {
		if *function = C.dlsym(handle, C.CString("chdb_"+name)); *function == nil {
			return nil, fmt.Errorf("%s has no chdb_%s", paths[0], name)
		}
	}
	C.callFlag(signals, 0) // Go needs its own
	return &lib, nil
}

type chdbConnection struct {
	*chdb
	handle unsafe.Pointer
}

func (lib *chdb) open(dir string) (chdbConnection, error) {
	// The uncompressed cache has no room unless it is given some. This is the size in the server's own configuration file.
	args := []*C.char{C.CString("clickhouse"), C.CString("--path=" + dir), C.CString("--uncompressed_cache_size=8589934592")}
	c := chdbConnection{lib, C.callConnect(lib.connect, C.int(len(args)), &args[0])}
	if c.handle == nil {
		return c, fmt.Errorf("ClickHouse cannot open %s", dir)
	}
	return c, nil
}

var nativeFormat = C.CString("Native")

// run passes use the result in ClickHouse's own columnar format, unless use is nil.
func (c chdbConnection) run(sql string, use func([]byte) error) error {
	text := C.CString(sql)
	defer C.free(unsafe.Pointer(text))
	result := C.callQuery(c.query, c.handle, text, nativeFormat)
	defer C.call1(c.destroy, result)
	if failure := C.call1(c.failure, result); failure != nil {
		return fmt.Errorf("%.600s\nin %.600s", C.GoString((*C.char)(failure)), sql)
	} else if use == nil {
		return nil
	}
	return use(unsafe.Slice((*byte)(C.call1(c.buffer, result)), C.callSize(c.length, result)))
}

func (c chdbConnection) close() { C.call1(c.disconnect, c.handle) }
