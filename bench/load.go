package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
	"github.com/runwarrant/runwarrant/internal/scripted"
)

func (b *bench) memory() {
	const goal = 25
	model := must(scripted.Start(scripted.Steps(scripted.Step{Shell: "sleep 1"}, scripted.Step{Shell: edit}, scripted.Done("Edited."))))
	defer model.Close()
	b.job(b.large()).output()
	for _, job := range []struct{ name, contract string }{
		{"a quiet agent", b.contract("quiet", "sleep 1; "+edit, "")},
		{"1 GB of agent output", b.contract("loud", "yes 'a line of what an agent prints' | head -c 1000000000; "+edit, "")},
		{"Claude Code", b.claudeContract()},
	} {
		peak, own := peakMegabytes(in(b.large(), "runwarrant", "run", job.contract).with(scripted.Env(model.URL)...))
		b.row("our memory for a job, "+job.name, fmt.Sprintf("%.1f MB", peak), fmt.Sprintf("without the program's file, which jobs share: %.1f MB", own), "", fmt.Sprintf("under %d MB", goal), peak < goal)
	}
}

// peakMegabytes runs the command and gives the highest sum that it sees of the
// proportional set sizes of the supervisor and of each sandbox's init, and of
// the part of that which no file backs.
func peakMegabytes(c command) (peak, own float64) {
	cmd := c.prepare()
	check(cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	pss := regexp.MustCompile(`(?ms)^Pss:\s+(\d+).*^Pss_Anon:\s+(\d+)`)
	for {
		select {
		case err := <-ended:
			check(err)
			return peak, own
		case <-time.After(20 * time.Millisecond):
		}
		pids := []string{strconv.Itoa(cmd.Process.Pid)}
		for _, list := range must(filepath.Glob("/proc/" + pids[0] + "/task/*/children")) {
			children, _ := os.ReadFile(list)
			pids = append(pids, strings.Fields(string(children))...)
		}
		var sum, anonymous float64
		for _, pid := range pids {
			// Other children are git, or the agent's program as it is asked for its version.
			name, _ := os.ReadFile("/proc/" + pid + "/cmdline")
			rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
			if found := pss.FindSubmatch(rollup); found != nil && (pid == pids[0] || string(name) == spawn.Name+"\x00") {
				sum += must(strconv.ParseFloat(string(found[1]), 64)) * 1024 / 1e6
				anonymous += must(strconv.ParseFloat(string(found[2]), 64)) * 1024 / 1e6
			}
		}
		peak, own = max(peak, sum), max(own, anonymous)
	}
}

func (b *bench) batch() {
	const jobs, goal = 200, timing(10 * time.Second)
	args := []string{"runwarrant", "run", "--json", "--jobs", "100"}
	for i := range jobs {
		args = append(args, b.contract(fmt.Sprint("batch-", i), fmt.Sprintf("sleep 1; echo %d > src/job-%[1]d", i),
			fmt.Sprintf("verify: {checks: [{run: 'test \"$(cat src/job-*)\" = %d'}]}", i)))
	}
	b.job(b.large()).output()
	settle()
	start := time.Now()
	lines := strings.Split(in(b.large(), args...).output(), "\n")
	took, right := timing(time.Since(start)), 0
	for i, line := range lines {
		var result event.Result
		check(json.Unmarshal([]byte(line), &result))
		if result.Accepted && len(result.Changed) == 1 && result.Changed[0].Path == fmt.Sprint("src/job-", i) {
			right++
		}
	}
	b.row("200 one-second jobs, 100 at once", fmt.Sprintf("%s, %d right", took, right), "", "", "under "+goal.String(), took < goal && right == jobs)
}
