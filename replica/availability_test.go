package replica

import (
	"math"
	"math/rand/v2"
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
