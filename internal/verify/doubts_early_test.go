package verify

import (
	"context"
	"testing"
)

func TestAFailingCheckStopsTheProbesBesideIt(t *testing.T) {
	for run, wantsStop := range map[string]bool{"a=pass": false, "a=fail": true} {
		probing, cancel := context.WithCancel(t.Context())
		early := &earlyProbes{cancel: cancel}
		yieldingLab{newFakeLab(t, script{onChange: {run}}), early}.Observe(t.Context(), nil, Cell{Tree: &Tree{Code: Change, Tests: Change}})
		_, areUsed := early.resultFor(nil)
		if isStopped := probing.Err() != nil; isStopped != wantsStop || areUsed == wantsStop {
			t.Errorf("after %s, the probes are stopped: %t, and used: %t", run, isStopped, areUsed)
		}
	}
}
