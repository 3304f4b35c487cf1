package integration

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/ccruntime/ccruntime/pkg/api/v1beta1"
	"github.com/ccruntime/ccruntime/test/cluster"
	"github.com/ccruntime/ccruntime/test/controlplane"
	"github.com/ccruntime/ccruntime/test/standin/nodehost"
)

// scraper reads the metrics of a scene's manager.
type scraper struct {
	*scene
	address string
}

// serveMetrics must be called before the manager starts.
func (s *scene) serveMetrics() scraper {
	address, err := controlplane.FreeAddress()
	s.must(err)
	s.options.Args = []string{"--metrics-secure=false", "--metrics-bind-address=" + address}
	return scraper{s, address}
}

// scrape returns our own series, each on a whole line.
func (s scraper) scrape() string {
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, "http://"+s.address+"/metrics", nil)
	s.must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.must(err)
	return strings.Join(regexp.MustCompile(`(?m)^ccruntime_.*\n`).FindAllString(string(body), -1), "")
}

func (s scraper) awaitSeries(lines ...string) {
	s.Helper()
	s.await(func() error { return mentions("the metrics", s.scrape(), lines...) })
}

func TestMetricsFollowTheRollout(t *testing.T) {
	s := onKubernetes(t, cluster.Workers(2)...)
	metrics := s.serveMetrics()
	s.machine("worker-1").Model().Fail(nodehost.Apply, "UnsupportedHost", "it runs Docker")
	s.apply(kata())
	metrics.awaitSeries(`ccruntime_nodes{ccruntime="kata",phase="Installed"} 1`, `status="True",type="Stalled"} 1`)
	s.machine("worker-1").Model().Heal()
	metrics.awaitSeries(`ccruntime_nodes{ccruntime="kata",phase="Installed"} 2`, `reason="Installed",status="True",type="Ready"} 1`,
		`ccruntime_rollout_duration_seconds_count{ccruntime="kata"} 1`)
	s.uninstall()
	s.await(func() error { return unless(metrics.scrape() == "", "the metrics outlive the CcRuntime") })
}

func TestMetricsCountAFailedCanaryAndItsRollbackOnce(t *testing.T) {
	const (
		canaryFailures = `ccruntime_canary_failures_total{ccruntime="kata",class="kata-qemu"} `
		lastFailure    = `ccruntime_canary_last_failure_timestamp_seconds{ccruntime="kata",class="kata-qemu"} `
		rollbacks      = `ccruntime_rollbacks_total{ccruntime="kata"} `
	)
	onBothCarriers(t, workers(1), func(s *scene) {
		metrics := s.serveMetrics()
		s.breakShims(payloadV2)
		s.install(kata(classes(qemu)), s.everyNode()...)
		good := s.runtime().Status.Revision
		metrics.awaitSeries(canaryFailures+"0\n", lastFailure+"0\n", rollbacks+"0\n",
			`ccruntime_class_nodes{ccruntime="kata",class="kata-qemu",state="Ready"} 1`, `ccruntime_revision_info{ccruntime="kata",revision="`+good+`"} 1`)

		s.edit(payload(payloadV2))
		s.awaitStalled(v1beta1.ReasonTrialFailed)
		metrics.awaitSeries(canaryFailures+"1\n", rollbacks+"0\n")

		s.edit(untriable)
		s.awaitRolledBack(good)
		metrics.awaitSeries(canaryFailures+"2\n", rollbacks+"1\n", `reason="RolledBack",status="False",type="Ready"} 1`)
		series := metrics.scrape()
		s.expect(!strings.Contains(series, lastFailure+"0\n") && strings.Count(series, "ccruntime_revision_info") == 1, "the metrics are:\n%s", series)
	})
}
