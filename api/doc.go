// Package api is the generated code of Pyro's gRPC protocol, pyro/v1/pyro.proto.
// Go programs are better served by package client.
package api

//go:generate buf generate
