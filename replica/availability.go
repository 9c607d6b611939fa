package replica

import "math"

// Outage is a moment at which some of a cluster's servers have failed, any of them as likely as any other.
// Each of the groups is three servers drawn at random, and each block lies on a group drawn at random.
type Outage struct {
	Servers, Failed, Groups, Blocks int
	// Fatal is how many of a group's servers must fail: 2 put a block out of reach, and 3 lose it.
	Fatal int
}

func logChoose(n, k int) float64 {
	if k < 0 || k > n {
		return math.Inf(-1)
	}
	logFactorial := func(n int) float64 {
		v, _ := math.Lgamma(float64(n + 1))
		return v
	}
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}

// ExpectedShare returns the chance that a given group fails, which is the share of all blocks expected to fail however many groups there are.
func (o Outage) ExpectedShare() (p float64) {
	for failed := o.Fatal; failed <= Copies; failed++ {
		p += math.Exp(logChoose(o.Failed, failed) + logChoose(o.Servers-o.Failed, Copies-failed) - logChoose(o.Servers, Copies))
	}
	return min(p, 1)
}

// ChanceOfAny returns the chance that any block fails. It sums over the number k of groups that do.
func (o Outage) ChanceOfAny() (chance float64) {
	p, g := o.ExpectedShare(), o.Groups
	if p == 0 || p == 1 {
		return p
	}
	mean := p * float64(g)
	for k := 1; k <= min(g, int(mean+10*math.Sqrt(mean))+20); k++ { // more are too unlikely to count
		exactly := math.Exp(logChoose(g, k) + float64(k)*math.Log(p) + float64(g-k)*math.Log1p(-p))
		chance += exactly * -math.Expm1(float64(o.Blocks)*math.Log1p(-float64(k)/float64(g)))
	}
	return chance
}

// ShareIfAny returns the share of blocks expected to fail, given that some do.
func (o Outage) ShareIfAny() float64 { return o.ExpectedShare() / o.ChanceOfAny() }

// FewestGroups returns the number of groups that makes a failure least likely, among those at which it is expected to take no more than a share.
// More groups make it likelier and smaller. If none does, it is the number of blocks.
func (o Outage) FewestGroups(share float64) int {
	low, high := 1, o.Blocks
	for low < high {
		if o.Groups = (low + high) / 2; o.ShareIfAny() <= share {
			high = o.Groups
		} else {
			low = o.Groups + 1
		}
	}
	return low
}
