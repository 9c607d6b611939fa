package server

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/pyro/pyro/internal/cluster"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/region"
)

// metrics names no table, so any token may read them.
type metrics struct {
	registry                      *prometheus.Registry
	durations                     *prometheus.HistogramVec
	failures                      *prometheus.CounterVec
	query, count, write           meter
	rowsRead, rowsWritten, stalls prometheus.Counter
}

func newMetrics(s *Server, node *region.Node) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(m.registry)
	m.durations = add.NewHistogramVec(prometheus.HistogramOpts{
		Name: "pyro_request_duration_seconds", Help: "Time that calls took.", Buckets: prometheus.ExponentialBuckets(25e-6, 4, 11),
	}, []string{"method"})
	m.failures = add.NewCounterVec(prometheus.CounterOpts{Name: "pyro_request_failures_total", Help: "Calls that failed."}, []string{"method", "code"})
	m.query, m.count, m.write = m.meter("Query"), m.meter("Count"), m.meter("Write")

	counter := func(name, help string) prometheus.Counter {
		return add.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m.rowsRead = counter("pyro_rows_read_total", "Rows that queries produced.")
	m.rowsWritten = counter("pyro_rows_written_total", "Rows in writes that succeeded.")
	m.stalls = counter("pyro_stalled_streams_total", "Queries ended because their client did not read.")

	overShards := func(value func(fanout.Facts) int64) func() int64 {
		return func() (sum int64) {
			for _, shard := range node.Shards() {
				if version, err := shard.Pin(); err == nil {
					facts, _ := fanout.FactsOf(shard, version, "") // only asking about a writer can fail
					sum += value(facts)
					version.Release()
				}
			}
			return sum
		}
	}
	m.gauge("pyro_queries", "Queries that are running or waiting.", func() int64 { return int64(len(s.running.list())) })
	m.gauge("pyro_queries_waiting", "Queries that wait for their turn.", func() int64 { return s.limits.medium.waiting.Load() + s.limits.large.waiting.Load() })
	m.gauge("pyro_rows", "Rows stored on this server.", overShards(func(t fanout.Facts) int64 { return t.Rows }))
	m.gauge("pyro_segments", "Segment files.", overShards(func(t fanout.Facts) int64 { return int64(t.Segments) }))
	m.gauge("pyro_segment_bytes", "Size of the segment files.", overShards(func(t fanout.Facts) int64 { return t.Bytes }))
	m.gauge("pyro_damaged_files", "Segment files that are known to be damaged.", func() int64 { return int64(node.DamagedFiles()) })
	m.gauge("pyro_disk_room_bytes", "Room for new rows on the disk, beyond its reserve.", node.Room)
	return m
}

func (m *metrics) gauge(name, help string, value func() int64) {
	promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
}

func (m *metrics) addCluster(member *cluster.Member) {
	m.gauge("pyro_cluster_servers_down", "Other servers that this one cannot reach.", func() int64 { return int64(member.ServersDown()) })
	m.gauge("pyro_cluster_shards_at_risk", "Shards that could not lose another server.", func() int64 { return int64(member.ShardsAtRisk()) })
}

// meter records the calls of one method.
type meter struct {
	method    string
	durations prometheus.Observer
	failures  *prometheus.CounterVec
}

func (m *metrics) meter(method string) meter {
	return meter{method, m.durations.WithLabelValues(method), m.failures}
}

func (m meter) since(start time.Time, err *error) {
	m.durations.Observe(time.Since(start).Seconds())
	m.failed(err)
}

func (m meter) failed(err *error) {
	if *err != nil {
		m.failures.WithLabelValues(m.method, protocol.Status(*err).Code().String()).Inc()
	}
}
