package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/event"
)

// selfTestTime bounds one self-test on a machine that is very busy.
const selfTestTime = 30 * time.Second

// examiner runs this program in sandboxes, as the subject of self-tests.
type examiner struct {
	scratch, program string
	// hostPort is open on the host's loopback, for a sandbox to fail to reach.
	hostPort string
}

// Examine proves each layer by trying it from inside a real sandbox, in an empty
// folder on the disk that jobs will use.
func Examine(ctx context.Context, scratch string) []Finding {
	x := &examiner{scratch: scratch}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		defer listener.Close()
		x.hostPort = listener.Addr().String()
		err = x.prepare()
	}
	var findings []Finding
	if err == nil {
		findings, err = x.isolation(ctx)
	}
	if err != nil {
		return []Finding{notStarted("sandbox", StatusFailed, err)}
	}
	findings = append(findings, x.nesting(ctx))
	for _, limits := range []Limits{{Memory: 32 << 20}, {Processes: 32}, {Disk: 1 << 20}} {
		findings = append(findings, x.limit(ctx, limits))
	}
	return findings
}

func (x *examiner) prepare() (err error) {
	x.program, err = os.Executable()
	return errors.Join(err,
		os.MkdirAll(filepath.Join(x.scratch, "lower", "folder"), 0o755),
		os.MkdirAll(filepath.Join(x.scratch, "granted"), 0o755),
		unix.Mkfifo(filepath.Join(x.scratch, "granted", "fifo"), 0o600),
		os.WriteFile(filepath.Join(x.scratch, "private"), nil, 0o644))
}

// outcome is one sandbox's: the subject prints a line for each thing that it tried.
type outcome struct {
	exit     Exit
	said     map[string]string
	controls map[string]event.Control
}

func (x *examiner) try(ctx context.Context, spec Spec, selfTest string) (o outcome, err error) {
	ctx, cancel := context.WithTimeout(ctx, selfTestTime)
	defer cancel()
	var out bytes.Buffer
	spec.Command = []string{subjectPath, selfTest, filepath.Join(x.scratch, "private"), x.hostPort}
	spec.Dir, spec.Stdout, spec.Stderr = subjectWork, &out, &out
	spec.Mounts = []Mount{
		{Target: subjectPath, Source: x.program},
		{Target: subjectGrant, Source: filepath.Join(x.scratch, "granted")},
		{Target: subjectWork, Lower: []string{filepath.Join(x.scratch, "lower")}, Writable: true},
	}
	if spec.Scratch, err = os.MkdirTemp(x.scratch, ""); err != nil {
		return o, err
	}
	box, err := Start(ctx, spec)
	if err != nil {
		return o, err
	}
	o = outcome{said: map[string]string{}, controls: map[string]event.Control{}}
	o.exit, err = box.Wait()
	for line := range strings.Lines(out.String()) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		o.said[name] = text
	}
	for _, control := range box.Controls() {
		o.controls[control.Name] = control
	}
	return o, err
}

// finding is fine only if the subject said so.
func (o outcome) finding(name, detail string, otherwise Status, fix string) Finding {
	switch said, spoke := o.said[name]; {
	case said == subjectHeld:
		return Finding{Name: name, Status: StatusOK, Detail: detail}
	case spoke:
		return Finding{name, otherwise, said, fix}
	}
	return Finding{name, otherwise, fmt.Sprintf("the self-test ended with status %d and no result", o.exit.Code), fix}
}

func (x *examiner) isolation(ctx context.Context) ([]Finding, error) {
	o, err := x.try(ctx, Spec{Listen: []int{subjectPort}}, selfTestIsolation)
	if err != nil {
		return nil, err
	}
	var findings []Finding
	for _, layer := range []string{LayerNamespaces, LayerRoot, LayerNetwork, LayerPrivileges, LayerLandlock, LayerSeccomp} {
		findings = append(findings, o.finding(layer, o.controls[layer].Detail, StatusFailed, "run no jobs here, and report this"))
	}
	overlay := Finding{Name: "overlay", Status: StatusOK, Detail: "workspaces are copy-on-write"}
	if strings.Contains(o.controls[LayerRoot].Detail, CopyNote) {
		overlay = Finding{"overlay", StatusWarning, "the kernel refuses an overlay on this disk, so each stage copies the workspace: as safe, but slower",
			"set RUNWARRANT_HOME to a folder on ext4, XFS or btrfs (in Docker, a volume) that is not set-group-id"}
	}
	return append(findings, overlay, o.finding(selfTestRename, "tracked folders can be renamed", StatusWarning,
		"use mv in place of git mv for folders; another program holds this process's seccomp listener, or tracing is forbidden")), nil
}

func (x *examiner) nesting(ctx context.Context) Finding {
	o, err := x.try(ctx, Spec{Nested: true}, LayerNesting)
	if err != nil {
		return notStarted(LayerNesting, StatusWarning, err)
	}
	return o.finding(LayerNesting, "with sandbox.nested, a job can make sandboxes of its own", StatusWarning, "leave sandbox.nested off")
}

func (x *examiner) limit(ctx context.Context, limits Limits) Finding {
	name := LimitDisk
	if limits.Memory > 0 {
		name = LimitMemory
	} else if limits.Processes > 0 {
		name = LimitProcesses
	}
	o, err := x.try(ctx, Spec{Limits: limits}, name)
	if err != nil {
		return notStarted(name, StatusWarning, err)
	}
	if o.exit.Limit != name {
		return Finding{Name: name, Status: StatusFailed, Detail: "a job that passed the limit was not stopped"}
	}
	return Finding{Name: name, Status: StatusOK, Detail: fmt.Sprintf("a runaway was stopped; the limit is %s", o.controls[name].Strength)}
}
