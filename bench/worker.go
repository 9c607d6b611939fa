package main

import (
	"context"
	"errors"
	"log"
	"net/rpc"
	"os"
	"os/signal"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

const workerCommand = "worker"

// Worker runs one system in a process of its own, so that no other's heap or threads are in its way. It does its own timing.
type Worker struct {
	system  systems.System
	session systems.Session
	result  systems.Result
	// template is rows to write again, and written how many have been.
	template *table.Batch
	written  int64
}

func serveWorker() {
	signal.Ignore(os.Interrupt) // the parent decides when it ends
	w := &Worker{}
	if err := rpc.Register(w); err != nil {
		log.Fatal(err)
	}
	rpc.ServeConn(os.NewFile(3, "parent"))
	if w.system != nil {
		if err := w.system.Close(); err != nil {
			log.Fatal(err)
		}
	}
}

// Start is the argument of [Worker.Load].
type Start struct {
	Options  options
	Kind     int // in systems.Kinds
	Dir, CSV string
}

// Loaded says how a load went.
type Loaded struct {
	Version string
	Took    time.Duration
	Bytes   int64
}

// Load starts the system and loads it.
func (w *Worker) Load(start Start, loaded *Loaded) error {
	ctx, o := context.Background(), &start.Options
	data, err := o.data()
	for _, setting := range o.Tunings {
		err = errors.Join(err, systems.Tune(setting))
	}
	if err != nil {
		return err
	}
	system, err := systems.Kinds[start.Kind].Start(ctx, systems.Setup{Data: data, Dir: start.Dir, CSV: start.CSV, Command: o.Command, Memory: o.Memory, SQL: o.SQL})
	if err != nil {
		return err
	}
	w.system = system
	began := time.Now()
	if err := system.Load(ctx); err != nil {
		return err
	}
	loaded.Took = time.Since(began)
	if loaded.Version, loaded.Bytes, err = system.Describe(ctx); err == nil {
		w.session, err = system.Connect(ctx)
	}
	return err
}

// Answer is a question's time and result.
type Answer struct {
	Took time.Duration
	systems.Digest
}

func answer(ctx context.Context, session systems.Session, q *workload.Question, result *systems.Result) (Answer, error) {
	result.Prepare(q.Want)
	start := time.Now()
	if err := session(ctx, q, result); err != nil {
		return Answer{}, err
	}
	return Answer{time.Since(start), result.Digest(q)}, nil
}

// Ask puts questions one at a time.
func (w *Worker) Ask(questions []workload.Question, answers *[]Answer) error {
	for i := range questions {
		a, err := answer(context.Background(), w.session, &questions[i], &w.result)
		if err != nil {
			return err
		}
		*answers = append(*answers, a)
	}
	return nil
}

const clients = 16

// Rush is the argument of [Worker.Crowd].
type Rush struct {
	Questions []workload.Question
	Time      time.Duration
}

// Crowd has many clients share questions, and returns how many they got answered a second.
func (w *Worker) Crowd(rush Rush, rate *float64) (err error) {
	ctx := context.Background()
	sessions, results := make([]systems.Session, clients), make([]systems.Result, clients)
	for i := range sessions {
		if sessions[i], err = w.system.Connect(ctx); err != nil {
			return err
		}
	}
	ask := func(client int, n int64) error {
		q := &rush.Questions[n%int64(len(rush.Questions))]
		results[client].Prepare(q.Want)
		return sessions[client](ctx, q, &results[client])
	}
	if _, err := throughput(rush.Time/4, ask); err != nil { // which prepares their statements
		return err
	}
	*rate, err = throughput(rush.Time, ask)
	return err
}

// throughput returns how many calls the clients make a second. Each call has a number of its own.
func throughput(length time.Duration, call func(client int, n int64) error) (float64, error) {
	var calls atomic.Int64
	var running sync.WaitGroup
	errs, start := make([]error, clients), time.Now()
	for client := range clients {
		running.Go(func() {
			for errs[client] == nil && time.Since(start) < length {
				errs[client] = call(client, calls.Add(1))
			}
		})
	}
	running.Wait()
	return float64(calls.Load()) / time.Since(start).Seconds(), errors.Join(slices.Compact(errs)...)
}

// ServeEcho returns the address of a bare gRPC server.
func (w *Worker) ServeEcho(_ int, address *string) (err error) {
	*address, err = servertest.ServeEcho()
	return err
}
