package speed

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// roles are what this test binary does as another process. Each prints a line when it is ready.
var roles = map[string]func(argument string){"echo": serveEcho, "hogs": runHogs}

func TestMain(m *testing.M) {
	if role, argument, ok := strings.Cut(os.Getenv("SPEED_ROLE"), " "); ok {
		roles[role](argument)
		must(io.Copy(io.Discard, os.Stdin)) // until the parent ends
		return
	}
	m.Run()
}

func startRole(b *testing.B, role, argument string) (line string) {
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), "SPEED_ROLE="+role+" "+argument), os.Stderr
	out, in := must(child.StdoutPipe()), must(child.StdinPipe())
	check(child.Start())
	b.Cleanup(func() {
		check(in.Close())
		check(child.Wait())
	})
	return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))
}

// serveEcho is the least that a gRPC server can do, tuned as Pyro's is.
func serveEcho(string) {
	server := grpc.NewServer(grpc.StaticStreamWindowSize(4<<20), grpc.StaticConnWindowSize(16<<20),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) (err error) {
			for message := new(wrapperspb.BytesValue); err == nil; {
				if err = stream.RecvMsg(message); err == nil {
					err = stream.SendMsg(message)
				}
			}
			return err
		}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { check(server.Serve(listener)) }()
	fmt.Println(listener.Addr())
}

// newEcho returns one round trip of 32 bytes on a long-lived stream to another process.
func newEcho(b *testing.B) func() {
	conn := must(grpc.NewClient(startRole(b, "echo", ""), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(4<<20), grpc.WithStaticConnWindowSize(16<<20)))
	b.Cleanup(func() { check(conn.Close()) })
	stream := must(conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/echo/echo"))
	message := wrapperspb.Bytes(make([]byte, 32))
	return func() {
		check(stream.SendMsg(message))
		check(stream.RecvMsg(message))
	}
}
