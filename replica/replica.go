// Package replica decides where the replicas of shards belong. It touches no file, socket or clock.
package replica

// Copies is the number of replicas of each shard, where there are as many servers.
const Copies = 3

// State is what a server may be given.
type State uint8

// The states of a server.
const (
	Up State = iota
	// Down servers are expected back. They keep their replicas, and get no more.
	Down
	// Draining servers are up, and are to lose all their replicas.
	Draining
	// Lost servers are gone for good.
	Lost
)

// Server is a member of the cluster. One that a shard names and no list has is lost.
type Server struct {
	ID    uint64 // never 0
	Zone  string
	State State
}

// Shard is where a shard's replicas are, by server.
type Shard struct {
	Table, From uint64
	Leader      uint64 // 0 if there is none, and then nothing can be done for the shard
	// Voters includes the leader. Learners are being built, and do not vote.
	Voters, Learners []uint64
	// Broken lists the voters and learners whose copy is damaged.
	Broken []uint64
	// Pin, if it is a server that is up, is to lead the shard, and gets a replica for that if need be.
	Pin uint64
}

// Action is a kind of move.
type Action uint8

// The actions.
const (
	// Add copies the shard to a server, unless that is a learner already, and makes it a voter.
	Add Action = iota
	// Remove drops a server's replica. It must not be the leader's.
	Remove
	// Lead passes the leadership to a voter, which moves no data.
	Lead
)

// Move is one step for one shard.
type Move struct {
	Shard  int // its place in the list
	Action Action
	Server uint64
	Reason string
	// Optional says that the move only evens things out.
	Optional bool
}
