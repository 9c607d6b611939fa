// This program is built in a module of its own. It counts the rows of an embedded store, and of a server's demo.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	embedded, served := must(pyro.Open(os.Args[1])), must(client.Dial(os.Args[2]))
	defer embedded.Close()
	defer served.Close()
	batch := must(pyro.NewBatch(pyro.Row{ID: "van-1", Time: time.Now(), Lon: 13.405, Lat: 52.52}))
	if err := embedded.Append(ctx, "vans", batch); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("embedded %d, served %d\n", must(embedded.Count(ctx, pyro.Query{Table: "vans"})), must(served.Count(ctx, pyro.Query{Table: "demo"})))
}
