package protocol

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pyro/pyro/fault"
)

var kinds = []struct {
	kind fault.Kind
	code codes.Code
}{
	{fault.Invalid, codes.InvalidArgument},
	{fault.Limit, codes.ResourceExhausted},
	{fault.NotFound, codes.NotFound},
	{fault.Exists, codes.AlreadyExists},
	{fault.Corrupt, codes.DataLoss},
	{fault.NoSpace, codes.FailedPrecondition},
	{fault.Unauthenticated, codes.Unauthenticated},
	{fault.Denied, codes.PermissionDenied},
	{fault.Aborted, codes.Aborted},
	{fault.Unavailable, codes.Unavailable},
	{fault.Closed, codes.Unavailable},
}

// noMajority begins the message of a fault.NoMajority, which has no code of its own.
const noMajority = "no majority"

// NoMajority returns the error for shards that have too few replicas up.
func NoMajority(shards string) error {
	return fault.Unavailable.Errorf("%w", fault.NoMajority.Errorf("%s %s", noMajority, shards))
}

// Status returns the status that stands for an error.
func Status(err error) *status.Status {
	if known, ok := status.FromError(err); ok {
		return known
	}
	code := status.FromContextError(err).Code()
	for _, k := range kinds {
		if errors.Is(err, k.kind) {
			code = k.code
			break
		}
	}
	const mostBytes = 4 << 10 // a status travels in a header, which clients limit
	return status.Newf(code, "%s", strings.ToValidUTF8(err.Error()[:min(len(err.Error()), mostBytes)], "?"))
}

// Error is the reverse of Status.
func Error(code codes.Code, message string) error {
	if shards, ok := strings.CutPrefix(message, noMajority+" "); ok && code == codes.Unavailable {
		return NoMajority(shards)
	}
	for _, k := range kinds {
		if k.code == code {
			return k.kind.Errorf("%s", message)
		}
	}
	if code == codes.DeadlineExceeded {
		return context.DeadlineExceeded
	}
	return errors.New(message)
}
