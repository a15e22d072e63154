//go:build linux

package sandbox

import "testing"

func TestLimitsEndARunaway(t *testing.T) {
	const megabyte = 1 << 20
	const forever = "; sleep 600"
	memory, disk, processes := Limits{Memory: 24 * megabyte}, Limits{Disk: 4 * megabyte}, Limits{Processes: 10}
	for name, c := range map[string]struct {
		limits           Limits
		line, then, want string
	}{
		"one process":      {memory, `perl -e '$x = "x" x shift; system $ENV{THEN}' 30000000`, "", LimitMemory},
		"many processes":   {memory, `for i in 1 2 3 4 5; do perl -e '$x = "x" x shift; sleep 600' 6000000 & done`, forever, LimitMemory},
		"shared memory":    {memory, "head -c 40M /dev/zero > /dev/shm/x", forever, LimitMemory},
		"unmapped memfd":   {memory, `python3 -c 'import os; f = os.memfd_create("x"); os.posix_fallocate(f, 0, 40 << 20); os.system("$THEN")'`, "", LimitMemory},
		"detached segment": {memory, `perl -e '$id = shmget 0, 40 << 20, 0600; shmwrite $id, "x", $_ << 20, 1 << 20 for 0..39'`, forever, LimitMemory},
		"forks":            {processes, "for i in $(seq 15); do sleep 600 & done", forever, LimitProcesses},
		"forks that fail":  {processes, "for i in $(seq 200); do sleep 600 & done", "", LimitProcesses},
		"workspace":        {disk, "head -c 5M /dev/zero > x", forever, LimitDisk},
		"home and tmp":     {disk, "head -c 3M /dev/zero | tee ~/x > /tmp/x", forever, LimitDisk},
		"quick writer":     {disk, "fallocate -l 5M /var/tmp/x", "", LimitDisk},
		"artifacts":        {disk, "head -c 5M /dev/zero > /out/x", "", LimitDisk},
		"deleted but open": {disk, "exec 3> x; rm x; head -c 5M /dev/zero >&3", forever, LimitDisk},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := func(limits Limits, then string) Spec {
				s := workspace("", tree(t))
				s.Mounts = append(s.Mounts, Mount{Target: "/out", Source: tree(t), Writable: true})
				s.Limits, s.Env = limits, []string{"THEN=" + then}
				return s
			}
			if exit, out := run(t, spec(c.limits, "sleep 600"), c.line+c.then); exit.Limit != c.want || exit.Code == 0 {
				t.Errorf("%+v %q, want the %s limit", exit, out, c.want)
			}
			roomy := Limits{Memory: 1024 * megabyte, Disk: 1024 * megabyte, Processes: 1000}
			prints(t, spec(roomy, "true"), c.line+"; sleep 0.1", "")
		})
	}
}

func TestSharedPagesCountOnce(t *testing.T) {
	prints(t, Spec{Limits: Limits{Memory: 100 << 20}}, `perl -e '$x = "x" x shift; fork; fork; fork; select undef, undef, undef, 0.3' 20000000`, "")
}
