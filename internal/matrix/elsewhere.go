package matrix

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/runwarrant/runwarrant/internal/bundle"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/parcel"
	"github.com/runwarrant/runwarrant/internal/remote"
)

// Order is a matrix for another machine to run. That answers with a progress for each case, an empty one, and the signed folder.
type Order struct {
	Policy *contract.Contract
	Only   []string
	// SettingsPath and Settings are the file under test, if there is one.
	SettingsPath string
	Settings     []byte
}

type progress struct{ Done *Case }

// runElsewhere has the caller's other machine run the cases. Its report is checked against
// that machine's key, and then signed and kept here, where the bundle is.
func (m *Matrix) runElsewhere(ctx context.Context) (*Report, error) {
	link, err := remote.Dial(ctx, m.Host.Machine, m.Host.On(), "", nil)
	if err != nil {
		return nil, err
	}
	defer link.Close()
	defer context.AfterFunc(ctx, link.Close)()
	report, err := m.fetchReport(link)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	covers := m.covers()
	covers.Kernel, covers.Machine = report.Covers.Kernel, link.Host
	report.Covers = covers
	if m.Revision != nil {
		if report.Runtime.HeldOut, err = bundle.HeldOutDigests(m.Policy); err != nil {
			return nil, err
		}
		if err := m.Revision.Admits(report.Runtime); err != nil {
			return nil, err
		}
	}
	return report, nil
}

// fetchReport leaves the cases' records in m.records.
func (m *Matrix) fetchReport(link *remote.Link) (*Report, error) {
	order := Order{Policy: m.Policy, Only: m.Only}
	if m.Settings != nil {
		order.SettingsPath, order.Settings = m.Settings.path, m.Settings.content
	}
	key, err := link.Key()
	if err != nil {
		return nil, err
	}
	s, err := link.Open(remote.CallMatrix, order)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for {
		var p progress
		if err := s.Receive(&p); err != nil {
			return nil, err
		}
		if p.Done == nil {
			break
		}
		if m.Done != nil {
			m.Done(*p.Done)
		}
	}
	if err := os.Mkdir(m.records, 0o700); err != nil {
		return nil, hostFault(err)
	}
	if _, err := s.ReceiveFolder(m.records, func(parcel.Entry) string { return "" }); err != nil {
		return nil, hostFault(err)
	}
	signed, err := Audit(m.records, key)
	if err != nil {
		return nil, hostFault(fmt.Errorf("what came back from %s is refused: %w", link.Host, err))
	}
	if !slices.EqualFunc(signed.Predicate.Cases, bundle.CaseNames(), func(c Case, name string) bool { return c.Name == name }) {
		return nil, hostFault(fmt.Errorf("the report from %s does not have the matrix's cases", link.Host))
	}
	// The far machine's envelope stays among the records.
	return &signed.Predicate, os.Rename(filepath.Join(m.records, EnvelopeFile), filepath.Join(m.records, "far-"+EnvelopeFile))
}

// Serve runs the order on this machine, for a caller on another.
func (o Order) Serve(ctx context.Context, host *job.Host, program string, s *remote.Stream) error {
	m := &Matrix{Host: host, Program: program, Policy: o.Policy, Only: o.Only}
	if o.SettingsPath != "" {
		m.Settings = parseSettings(o.Settings)
		m.Settings.path = o.SettingsPath
	}
	m.Done = func(c Case) { _ = s.Send(progress{&c}) } // A lost connection ends the context.
	report, err := m.run(ctx, m.runHere)
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(report.Dir) }()
	entries, err := parcel.List(report.Dir)
	if err != nil {
		return err
	}
	if err := s.Send(progress{}); err != nil {
		return err
	}
	return s.SendFolder(report.Dir, entries)
}
