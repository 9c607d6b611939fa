package access

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Guard returns a store that lets a caller do only what their rights allow. Closing it does nothing.
func Guard(store query.Store, caller Caller) query.Store { return &guard{store, caller} }

// guard does not embed the store, so a method that is added to Store cannot go unguarded.
type guard struct {
	store  query.Store
	caller Caller
}

func (g *guard) do(right Right, name string, call func() error) error {
	if err := g.caller.Check(right, name); err != nil {
		return err
	}
	return g.redact(call())
}

func (g *guard) get[T any](right Right, name string, call func() (T, error)) (result T, err error) {
	err = g.do(right, name, func() error {
		result, err = call()
		return err
	})
	return result, err
}

func (g *guard) hidden(name string) bool { return g.caller.Check(Read, name) != nil }

// redact keeps an error from naming tables that the caller may not read.
func (g *guard) redact(err error) error {
	if unknown, ok := errors.AsType[*query.UnknownTableError](err); ok {
		return &query.UnknownTableError{Name: unknown.Name, Known: slices.DeleteFunc(unknown.Known, g.hidden)}
	}
	return err
}

func (g *guard) Append(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return g.do(Write, name, func() error { return g.store.Append(ctx, name, rows, options...) })
}

func (g *guard) Put(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return g.do(Write, name, func() error { return g.store.Put(ctx, name, rows, options...) })
}

func (g *guard) Delete(ctx context.Context, name string, rows query.Selection, options ...query.WriteOption) (int64, error) {
	return g.get(Write, name, func() (int64, error) { return g.store.Delete(ctx, name, rows, options...) })
}

func (g *guard) LastSeq(ctx context.Context, name, writer string) (uint64, error) {
	return g.get(Read, name, func() (uint64, error) { return g.store.LastSeq(ctx, name, writer) })
}

func (g *guard) UnfinishedSeq(ctx context.Context, name, writer string) (uint64, error) {
	return g.get(Read, name, func() (uint64, error) { return g.store.UnfinishedSeq(ctx, name, writer) })
}

func (g *guard) Query(ctx context.Context, q query.Query) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		if err := g.caller.Check(Read, q.Table); err != nil {
			yield(nil, err)
			return
		}
		g.store.Query(ctx, q)(func(batch *table.Batch, err error) bool { return yield(batch, g.redact(err)) })
	}
}

func (g *guard) Watch(ctx context.Context, w query.Watch) iter.Seq2[query.Update, error] {
	return func(yield func(query.Update, error) bool) {
		if err := g.caller.Check(Read, w.Table); err != nil {
			yield(query.Update{}, err)
			return
		}
		g.store.Watch(ctx, w)(func(update query.Update, err error) bool { return yield(update, g.redact(err)) })
	}
}

func (g *guard) Count(ctx context.Context, q query.Query) (int64, error) {
	return g.get(Read, q.Table, func() (int64, error) { return g.store.Count(ctx, q) })
}

func (g *guard) CreateTable(ctx context.Context, schema table.Schema) error {
	return g.do(Write, schema.Name, func() error { return g.store.CreateTable(ctx, schema) })
}

func (g *guard) AlterTable(ctx context.Context, name string, change query.Alteration) error {
	return g.do(Admin, name, func() error { return g.store.AlterTable(ctx, name, change) })
}

func (g *guard) DropTable(ctx context.Context, name string) error {
	return g.do(Admin, name, func() error { return g.store.DropTable(ctx, name) })
}

func (g *guard) Table(ctx context.Context, name string) (query.TableInfo, error) {
	return g.get(Read, name, func() (query.TableInfo, error) { return g.store.Table(ctx, name) })
}

func (g *guard) Tables(ctx context.Context) ([]query.TableInfo, error) {
	if _, err := g.caller.Token(); err != nil {
		return nil, err
	}
	tables, err := g.store.Tables(ctx)
	return slices.DeleteFunc(tables, func(info query.TableInfo) bool { return g.hidden(info.Name) }), err
}

func (g *guard) Compact(ctx context.Context, name string) error {
	return g.do(Write, name, func() error { return g.store.Compact(ctx, name) })
}

func (g *guard) Check(ctx context.Context, name string) error {
	return g.do(Admin, name, func() error { return g.store.Check(ctx, name) })
}

func (g *guard) Dump(ctx context.Context, name string, known []string, to io.Writer) error {
	// The files also have rows that were deleted, and columns that were dropped.
	return g.do(Admin, name, func() error { return g.store.Dump(ctx, name, known, to) })
}

func (g *guard) Load(ctx context.Context, name string, options query.LoadOptions, from io.Reader) error {
	return g.do(Admin, name, func() error { return g.store.Load(ctx, name, options, from) })
}

func (g *guard) Damage(ctx context.Context, name string) ([]query.Damage, error) {
	return g.get(Admin, name, func() ([]query.Damage, error) { return g.store.Damage(ctx, name) })
}

func (g *guard) Mend(ctx context.Context, name, file string, from io.Reader) error {
	return g.do(Admin, name, func() error { return g.store.Mend(ctx, name, file, from) })
}

func (g *guard) SetAside(ctx context.Context, name, file string) (query.Damage, error) {
	return g.get(Admin, name, func() (query.Damage, error) { return g.store.SetAside(ctx, name, file) })
}

func (g *guard) Close() error { return nil }
