package consensus

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

const (
	tick          = 100 * time.Millisecond
	electionTicks = 10
	// A leader that has had nothing to do for idleTicks puts its group to sleep.
	idleTicks = 10
)

// pulse is how a replica passes time. One that is asleep gets no ticks and sends no heartbeats. What stands in
// for them is one stream of pings between each two servers: when that falls silent, the groups concerned wake.
type pulse struct {
	asleep, ticking bool
	idle            int
	// While it is eager, a replica without a leader stands for election after wait ticks, and not after a timeout.
	eager, wait int
}

func (r *replica) wake() {
	if r.asleep, r.idle = false, 0; !r.ticking {
		r.ticking = true
		r.host.setTicking(r, true)
	}
}

func (r *replica) tick() {
	if r.asleep {
		r.ticking = false
		r.host.setTicking(r, false)
		r.run(&r.stores, r.store) // which cuts the log
		return
	}
	if r.idle++; r.leading() {
		r.raiseFloor()
		r.asleep = r.idle >= idleTicks && r.settled() // so this tick's heartbeats say so
	}
	r.node.Tick()
	r.stand()
	if r.asked != nil {
		if r.asked.age++; r.asked.age >= 2 {
			r.askAgain()
		}
	}
}

// settled reports whether nothing is under way, and every replica that is up has the whole log.
func (r *replica) settled() bool {
	settled := len(r.proposals) == 0 && r.asked == nil && r.node.BasicStatus().LeadTransferee == 0
	heard := 0
	r.node.WithProgress(func(replica uint64, _ raft.ProgressType, p tracker.Progress) {
		if r.host.hears(ServerOf(replica)) {
			if settled = settled && p.Match == r.applied.Index; !p.IsLearner {
				heard++
			}
		}
	})
	return settled && heard > len(r.applied.Voters)/2
}

// receive takes a message from another replica.
func (r *replica) receive(e envelope) {
	m := e.message
	if asked := r.asked; m.GetType() == raftpb.MsgReadIndex {
		r.answerCheck(m, e.term)
	} else {
		_ = r.node.Step(m) // Raft refuses only what is out of date
		if r.advance(); asked != r.asked {
			r.witness = m.GetFrom()
		}
	}
	fromLeader := m.GetFrom() == r.leader && m.GetTerm() == r.term
	if fromLeader {
		r.floor = e.floor
	}
	switch kind := m.GetType(); {
	case kind == raftpb.MsgHeartbeat && fromLeader && e.sleep && r.asked == nil:
		r.asleep = true
	case kind != raftpb.MsgHeartbeatResp || !r.leading():
		r.wake()
	}
}

// beEager has the voters stand for election one after another: first the one preferred, if it is up.
func (r *replica) beEager(preferred uint64) {
	const attempts, stagger = 3, 3
	r.wake()
	voters := slices.DeleteFunc(slices.Clone(r.applied.Voters), func(v uint64) bool { return !r.host.hears(ServerOf(v)) })
	if place := slices.Index(voters, r.self); place >= 0 {
		first := slices.Index(voters, preferred)
		if first < 0 {
			first = int((r.id.Table + r.id.From>>20*0x9e3779b97f4a7c15>>40) % uint64(len(voters)))
		}
		r.eager, r.wait = attempts, stagger*((place-first+len(voters))%len(voters))
		r.stand()
	}
}

func (r *replica) stand() {
	switch r.wait--; {
	case r.leader != 0:
		r.eager = 0
	case r.eager > 0 && r.wait < 0 && r.node.BasicStatus().RaftState != raft.StateCandidate:
		r.eager--
		_ = r.node.Campaign() // it reports nothing
	}
}

// noteSilence acts on a server that has fallen silent.
func (r *replica) noteSilence(server uint64) {
	switch replica := r.applied.ReplicaOn(server); {
	case r.leading() && replica != 0:
		r.node.ReportUnreachable(replica)
		r.wake()
	case r.leader != 0 && ServerOf(r.leader) == server:
		_ = r.node.ForgetLeader() // or this replica would refuse to vote for a while
		r.advance()
		r.beEager(0)
	}
}

// wakeOthers is a last heartbeat from a leader that is about to fall silent while its server does not.
func (r *replica) wakeOthers() {
	if r.wake(); r.leading() {
		r.node.Tick()
		r.advance()
	}
}
