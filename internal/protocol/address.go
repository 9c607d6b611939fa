package protocol

import "net"

// IsLoopback reports whether a host is this machine by its very name, so that what is sent there crosses no network.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
