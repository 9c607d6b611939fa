package consensus

import (
	"maps"
	"slices"
	"time"
)

func (h *Host) setTicking(r *replica, ticking bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if ticking {
		h.ticking[r] = struct{}{}
	} else {
		delete(h.ticking, r)
	}
}

func (h *Host) keepTime() {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for n := 1; ; n++ {
		select {
		case <-ticker.C:
		case <-h.ctx.Done():
			return
		}
		h.mu.Lock()
		awake := slices.Collect(maps.Keys(h.ticking))
		if n%electionTicks == 0 {
			clear(h.early)
		}
		h.mu.Unlock()
		for _, r := range awake {
			r.do(r.tick)
		}
		h.ping(n%pingTicks == 0)
	}
}

// Pings are most of what an idle server does.
const pingTicks = 3

func (h *Host) ping(due bool) {
	all := h.links.byServer.Load()
	if all == nil {
		return
	}
	for server, l := range *all {
		if l.silence++; l.heard.Swap(false) {
			l.silence = 0
		} else if l.silence >= electionTicks {
			h.setUp(server, l, false)
		}
		if due {
			l.control.nudge()
		}
	}
}
