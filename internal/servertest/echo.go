package servertest

import (
	"context"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// ServeEcho does the least that a gRPC server can, tuned as Pyro's is, until the process ends. It returns its address.
func ServeEcho() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := grpc.NewServer(grpc.StaticStreamWindowSize(4<<20), grpc.StaticConnWindowSize(16<<20),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) (err error) {
			for message := new(wrapperspb.BytesValue); err == nil; {
				if err = stream.RecvMsg(message); err == nil {
					err = stream.SendMsg(message)
				}
			}
			return err
		}))
	go func() { _ = server.Serve(listener) }() // its clients see any failure
	return listener.Addr().String(), nil
}

// DialEcho returns one round trip of 32 bytes on a stream that lasts as long as the context.
func DialEcho(ctx context.Context, address string) (func() error, error) {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(4<<20), grpc.WithStaticConnWindowSize(16<<20))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/echo/echo")
	message := wrapperspb.Bytes(make([]byte, 32))
	return func() error {
		if err := stream.SendMsg(message); err != nil {
			return err
		}
		return stream.RecvMsg(message)
	}, err
}
