package farside

import (
	"context"
	"os"

	"github.com/runwarrant/runwarrant/internal/demo"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/matrix"
	"github.com/runwarrant/runwarrant/internal/onboard"
	"github.com/runwarrant/runwarrant/internal/remote"
)

func (s *server) examine(ctx context.Context, stream *remote.Stream, asked remote.Examination) error {
	return stream.Send(onboard.DoctorForCaller(ctx, s.machineFor(remote.Caller{}), asked.Programs))
}

func (s *server) tryMatrix(ctx context.Context, stream *remote.Stream, order matrix.Order) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return order.Serve(ctx, &job.Host{Machine: s.machine}, program, stream)
}

func (s *server) serveBench(ctx context.Context, stream *remote.Stream, order job.BenchOrder) error {
	leave, err := s.waitUntilFree(ctx, false, func(event.Event) {})
	if err != nil {
		return err
	}
	defer leave()
	visit := &job.BenchVisit{Order: order, Mirror: s.repo(), Stream: stream, Receive: func() (string, error) {
		dir, err := os.MkdirTemp(s.visit, "files-")
		if err != nil {
			return "", err
		}
		return dir, s.folders.receive(stream, dir, isGiven)
	}}
	return visit.Serve(ctx, &job.Host{Machine: s.machineFor(order.Caller)})
}

func (s *server) showDemo(ctx context.Context, stream *remote.Stream, agent string) error {
	out := outputWriter(func(data []byte) error { return stream.Send(remote.Output{Stdout: data}) })
	if err := (demo.Demo{Dir: s.visit, Agent: agent, Path: s.machine.Getenv("PATH"), Out: out}).Run(ctx); err != nil {
		return err
	}
	return stream.Send(remote.Output{Exit: &remote.Exit{}})
}
