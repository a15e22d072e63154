package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/parcel"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/stage"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/verify"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// A landing merges and publishes on this machine, and may have its benches on another. Each such bench is one
// call, which starts with a BenchOrder and the run's inputs and artifacts. Then, for each check run, a farCheckRun and its
// files go there, and a signed farJudgement and the checks' logs come back.

// BenchOrder opens a bench on the far side.
type BenchOrder struct {
	Caller          remote.Caller
	Contract        *contract.Contract
	Target, Subject string
	Artifacts       []event.Artifact
}

type farCheckRun struct {
	Check  contract.Check
	Tree   string
	Depth  verify.Depth
	Number int
}

// checkRunType is the predicate type of a farJudgement. It is never stored.
const checkRunType = "https://github.com/runwarrant/runwarrant/evidence/trial/v1"

type farJudgement struct {
	Tree, Check string
	Number      int
	Found       verify.CombinedJudgement
	Seen        stage.Seen
	Events      []event.Event
	Logs        []parcel.Entry
}

func logsOf(run *store.Run, number int) string { return run.Path("checks", fmt.Sprint(number)) }

// chooseMachine settles, at its first bench, where a landing's checks run: where the caller says, or else where that run's did.
func (l *Landing) chooseMachine(from *Signed) {
	if l.hasMachine {
		return
	}
	host := l.j.host.On()
	if ran := from.Result.Machine; ran != nil && !l.j.host.NamesMachine() {
		host = ran.Host
	}
	l.hasMachine = true
	if host != "" {
		l.j.result.Machine = &event.Machine{Host: host}
	}
}

// farBench is the near half of a bench on another machine.
type farBench struct {
	j      *job
	link   *remote.Link
	stream *remote.Stream
}

func openFarBench(ctx context.Context, j *job, from *Signed) (*farBench, error) {
	t := &trip{j: j, host: j.result.Machine.Host}
	link, err := remote.Dial(ctx, j.host.Machine, t.host, "", t.tell)
	if err != nil {
		return nil, err
	}
	j.onClose(link.Close)
	context.AfterFunc(ctx, link.Close)
	// It shares the machine with the landing's other benches, so it is never said to have one of its own.
	if _, err := t.admit(link); err != nil {
		return nil, err
	}
	if err := link.SendCommit(ctx, j.host.Store, j.policy.Repo, j.snapshot.Base()); err != nil {
		return nil, err
	}
	b := &farBench{j: j, link: link}
	order := BenchOrder{
		Caller: remote.CallerOf(j.secrets.Machine, j.contract), Contract: j.contract,
		Target: j.result.Revision, Subject: j.result.Title, Artifacts: from.Result.Artifacts,
	}
	if b.stream, err = link.Open(remote.CallBench, order); err != nil {
		return nil, err
	}
	copies := map[string]string{}
	for _, name := range []string{store.InputsDir, store.OutDir} {
		if _, err := os.Stat(from.Run.Path(name)); err == nil {
			copies[name] = from.Run.Path(name)
		}
	}
	if err := b.stream.SendCopies(j.run.Scratch, copies); err != nil {
		return nil, err
	}
	return b, b.stream.Receive(nil)
}

// try has the far side judge the change, and puts its logs in the landing's folder.
func (b *farBench) try(ctx context.Context, landing *store.Run, change *workspace.Change, asked farCheckRun) (none verify.CombinedJudgement, err error) {
	keeper := b.j.keeper()
	keeper.Run = &store.Run{Dir: b.j.run.Scratch}
	if err := keeper.Pack(ctx, change); err != nil {
		return none, err
	}
	copies := map[string]string{store.PackFile: keeper.Run.Path(store.PackFile)}
	if held := asked.Check.Files; held != "" {
		asked.Check.Files = filepath.Join(store.HeldDir, filepath.Base(held))
		copies[asked.Check.Files] = held
	}
	var envelope []byte
	if err := b.stream.Send(asked); err != nil {
		return none, err
	}
	if err := b.stream.SendCopies(b.j.run.Scratch, copies); err != nil {
		return none, err
	}
	if err := b.stream.Receive(&envelope); err != nil {
		return none, err
	}
	judged, err := b.takeJudgement(envelope, asked, logsOf(landing, asked.Number))
	if err != nil {
		return none, event.Reason{Code: event.CodeBadReturn, Verdict: event.Unverified, Message: fmt.Sprintf("what came back from %s is refused: %v", b.link.Host, err)}
	}
	for _, e := range judged.Events {
		e.FarSeq = e.Seq
		b.j.mark(e)
	}
	b.j.noteSeen(judged.Seen)
	return judged.Found, nil
}

func (b *farBench) takeJudgement(envelope []byte, asked farCheckRun, logs string) (*farJudgement, error) {
	key, err := b.link.Key()
	if err := errors.Join(err, os.MkdirAll(logs, 0o700)); err != nil {
		return nil, err
	}
	if _, err := b.stream.ReceiveFolder(logs, func(parcel.Entry) string { return "" }); err != nil {
		return nil, err
	}
	signed, err := evidence.Open[farJudgement](envelope, checkRunType, key)
	if err != nil {
		return nil, err
	}
	judged := &signed.Predicate
	if judged.Tree != asked.Tree || judged.Check != asked.Check.Name || judged.Number != asked.Number {
		return nil, errors.New("it is about another run of a check")
	}
	if arrived, err := parcel.List(logs); err != nil || !parcel.Same(arrived, judged.Logs) {
		return nil, errors.Join(errors.New("its logs are not as they were signed"), err)
	}
	return judged, nil
}

// BenchVisit is the far half of a bench.
type BenchVisit struct {
	Order  BenchOrder
	Mirror *workspace.Repo
	Stream *remote.Stream
	// Receive gives a new folder with the next files that the near side sends.
	Receive func() (string, error)

	mu     sync.Mutex
	events []event.Event
}

// Serve judges the near side's check runs until it hangs up, in a run that lasts only so long.
func (v *BenchVisit) Serve(ctx context.Context, h *Host) error {
	given, err := v.Receive()
	if err != nil {
		return err
	}
	h.Watch = func(e event.Event) {
		v.mu.Lock()
		defer v.mu.Unlock()
		if e.Kind != event.KindStage {
			v.events = append(v.events, e)
		}
	}
	from := &Signed{Run: &store.Run{Dir: given}, Result: &event.Result{Artifacts: v.Order.Artifacts}}
	policy.Stored(h.Machine, v.Order.Contract, policy.ToVerify).MoveHome(v.Order.Caller.Home)
	request := LandingRequest{Repo: v.Mirror, Target: v.Order.Target, Title: v.Order.Subject, Landing: &event.Landing{}}
	ended, err := h.Land(ctx, request, func(ctx context.Context, l *Landing) ([]event.Reason, error) {
		l.hasMachine, l.isFar = true, true
		bench, err := l.OpenBench(ctx, v.Order.Contract, from)
		if err == nil {
			err = v.Stream.Send(nil)
		}
		for err == nil {
			err = v.judgeNext(ctx, bench)
		}
		return nil, err
	})
	if err != nil {
		return err
	}
	return errors.Join(ended.Result.Reasons[0], h.Store.Remove(ended.Run.ID))
}

func (v *BenchVisit) judgeNext(ctx context.Context, bench *Bench) error {
	var asked farCheckRun
	if err := v.Stream.Receive(&asked); err != nil {
		return err
	}
	files, err := v.Receive()
	if err != nil {
		return err
	}
	if asked.Check.Files != "" {
		asked.Check.Files = filepath.Join(files, asked.Check.Files)
	}
	j := bench.j
	change, err := j.snapshot.FromPack(ctx, filepath.Join(files, store.PackFile), asked.Tree)
	if err != nil {
		return err
	}
	bench.take(ctx, change)
	judged := farJudgement{Tree: asked.Tree, Check: asked.Check.Name, Number: asked.Number}
	if judged.Found, err = bench.judge(ctx, asked.Check, asked.Depth, asked.Number); err != nil {
		return err
	}
	v.mu.Lock()
	judged.Seen, judged.Events, v.events = j.sandboxes.Seen(), v.events, nil
	v.mu.Unlock()
	return v.sendSigned(j.host.Store, judged, logsOf(bench.landing.j.run, asked.Number))
}

func (v *BenchVisit) sendSigned(s *store.Store, judged farJudgement, logs string) error {
	signer, err := s.Signer()
	if err := errors.Join(err, os.MkdirAll(logs, 0o700)); err != nil {
		return err
	}
	if judged.Logs, err = parcel.List(logs); err != nil {
		return err
	}
	envelope, err := signer.Sign([]evidence.Subject{evidence.TreeSubject(judged.Tree)}, checkRunType, judged)
	if err != nil {
		return err
	}
	if err := v.Stream.Send(envelope); err != nil {
		return err
	}
	return v.Stream.SendFolder(logs, judged.Logs)
}
