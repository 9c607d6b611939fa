package replica

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestFormulasAgreeWithAMonteCarloRun(t *testing.T) {
	const trials = 20_000
	random := rand.New(rand.NewPCG(1, 2))
	for _, o := range []Outage{{30, 3, 10, 100, 2}, {30, 6, 200, 100, 3}, {30, 2, 1, 50, 2}, {9, 4, 30, 5, 3}} {
		var outages, share float64
		for range trials {
			// The failed servers may as well be the first.
			failed := make([]bool, o.Groups)
			for g := range failed {
				down := 0
				for taken := range Copies {
					if random.IntN(o.Servers-taken) < o.Failed-down {
						down++
					}
				}
				failed[g] = down >= o.Fatal
			}
			lost := 0
			for range o.Blocks {
				if failed[random.IntN(o.Groups)] {
					lost++
				}
			}
			outages, share = outages+float64(min(lost, 1))/trials, share+float64(lost)/float64(o.Blocks)/trials
		}
		for _, pair := range [][2]float64{{outages, o.ChanceOfAny()}, {share, o.ExpectedShare()}} {
			if got, want := pair[0], pair[1]; math.Abs(got-want) > 4*math.Sqrt(want*(1-want)/trials) {
				t.Errorf("%+v: the run gives %.5f, and the formula %.5f", o, got, want)
			}
		}
	}
}

func TestFewestGroupsAreJustEnough(t *testing.T) {
	o := Outage{Servers: 30, Failed: 2, Blocks: 10_000, Fatal: 2}
	o.Groups = o.FewestGroups(0.02)
	fewer := o
	if fewer.Groups--; o.ShareIfAny() > 0.02 || fewer.ShareIfAny() <= 0.02 || fewer.ChanceOfAny() >= o.ChanceOfAny() {
		t.Errorf("%d groups give %v, and one less %v", o.Groups, o.ShareIfAny(), fewer.ShareIfAny())
	}
}

// The chance is counted over every pair of servers that could be down.
func TestPlacementKeepsToTheModelsGroups(t *testing.T) {
	const servers, shards = 30, 900
	s := newSimulator(t, 1, servers, 1)
	s.grow(shards)
	s.checkSettled()
	groups, fatal := map[[Copies]uint64]bool{}, map[[2]uint64]bool{}
	for _, shard := range s.shards {
		g := [Copies]uint64(slices.Sorted(slices.Values(shard.Voters)))
		groups[g], fatal[[2]uint64{g[0], g[1]}], fatal[[2]uint64{g[0], g[2]}], fatal[[2]uint64{g[1], g[2]}] = true, true, true, true
	}
	most, chance := mostGroups(servers, shards), float64(len(fatal))/(servers*(servers-1)/2)
	t.Logf("%d groups for the model's %d, after %d copies; two servers down put a shard out of reach with the chance %.2f", len(groups), most, s.copies, chance)
	if len(groups) > most*3/2 || chance > 0.6 {
		t.Error("there are too many groups")
	}
}
